/** Code with findings. */

export const PENALTY = `import torch


def gradient_penalty(critic, mixed):
    scores = critic(mixed).sum()
    (slopes,) = torch.autograd.grad(scores, mixed, create_graph=True)
    squares = (slopes**2).sum(dim=1)
    return ((torch.sqrt(squares) - 1) ** 2).mean()
`;

export const ONLY_STRICT = "import torch\ndef root(x):\n    return torch.sqrt(x)\n";

/** A notebook that starts with text, as most do. */
export function notebook(...cells: string[]): object {
  const code = { cell_type: "code", metadata: {}, outputs: [], execution_count: null };
  return {
    nbformat: 4,
    nbformat_minor: 4,
    metadata: { language_info: { name: "python" } },
    cells: [
      { cell_type: "markdown", metadata: {}, source: "# Training" },
      ...cells.map((source) => ({ ...code, source })),
    ],
  };
}
