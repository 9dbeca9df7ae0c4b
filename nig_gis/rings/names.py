"""The values of `network`, apart from their code so that `--help` can list them at once."""

TORCH_NETWORKS = ("injective", "pre-aux", "post-aux")
NETWORKS = ("outline", "circle", *TORCH_NETWORKS)
