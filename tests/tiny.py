"""Settings that make each neural generator small enough to train in a test."""

_ALL = {"preset": "cpu", "batch_size": 100, "layers": "32,32"}
_GAN = _ALL | {"latent": 8, "critic_layers": "32,32", "learning_rate": 0.003}
_DIFFUSION = _ALL | {"embedding": 32, "diffusion_steps": 10, "learning_rate": 0.01}

NEURAL = {
    "ctgan": _GAN,
    "copulagan": _GAN,
    "dpcgans": _GAN,
    "ctabgan": _ALL | {"latent": 8, "channels": 4, "batch_size": 50},
    "tvae": _ALL | {"latent": 4, "learning_rate": 0.01},
    "tabddpm": _DIFFUSION,
    "tabsyn": _DIFFUSION | {"autoencoder_share": 0.4},
    "tabdiff": _DIFFUSION,
}
