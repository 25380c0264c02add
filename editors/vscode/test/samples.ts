/** Code with findings. */

export const PENALTY = `import torch


def gradient_penalty(critic, mixed):
    scores = critic(mixed).sum()
    (slopes,) = torch.autograd.grad(scores, mixed, create_graph=True)
    squares = (slopes**2).sum(dim=1)
    return ((torch.sqrt(squares) - 1) ** 2).mean()
`;

export const ONLY_STRICT = "import torch\ndef root(x):\n    return torch.sqrt(x)\n";

export const TEXT = { cell_type: "markdown", metadata: {}, source: "# Training" };

/** Each string is a code cell. */
export function notebook(...cells: (string | object)[]): object {
  const code = { cell_type: "code", metadata: {}, outputs: [], execution_count: null };
  return {
    nbformat: 4,
    nbformat_minor: 4,
    metadata: { language_info: { name: "python" } },
    cells: cells.map((cell) => (typeof cell === "string" ? { ...code, source: cell } : cell)),
  };
}
