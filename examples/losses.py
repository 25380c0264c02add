"""Three losses that compute the right value and a NaN gradient."""

import torch


def gradient_penalty(slopes):
    total = slopes.square().sum(dim=1)
    return (torch.sqrt(total) - 1).square().mean()


def mean_rate(events, seconds):
    return torch.where(seconds > 0, events / seconds, 0.0).mean()


def alignment(velocity, heading):
    direction = velocity / velocity.norm(dim=-1, keepdim=True)
    return (direction * heading).sum(dim=-1)


def train_step(slopes, events, seconds, velocity, heading):
    loss = gradient_penalty(slopes) + mean_rate(events, seconds)
    (loss - alignment(velocity, heading).mean()).backward()
