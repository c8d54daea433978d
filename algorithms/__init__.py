"""The stock library, tunedlib."""
