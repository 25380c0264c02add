"""Learns to tell pairs apart, until the sampler draws one example twice."""

import torch

torch.manual_seed(0)
examples, labels = torch.randn(400, 8), torch.randint(2, (400,))
embed = torch.nn.Linear(8, 4)
optimizer = torch.optim.Adam(embed.parameters())


def distance(a, b):
    return torch.sqrt(((a - b) ** 2).sum(dim=-1))


for _ in range(200):
    left, right = torch.randint(400, (2, 16))
    gaps = distance(embed(examples[left]), embed(examples[right]))
    loss = torch.where(labels[left] == labels[right], gaps, (1 - gaps).relu()).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"trained to a loss of {loss:.3f}")
