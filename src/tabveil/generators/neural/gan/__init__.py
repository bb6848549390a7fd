"""CTGAN, CopulaGAN, DP-CGANS and CTAB-GAN."""
