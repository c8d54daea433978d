"""Figures as people write them."""


def _scaled(value: float, step: int, units: list[str]) -> str:
    power = sum(value >= 0.9995 * step**k for k in range(1, len(units)))
    scaled = value / step**power
    return f"{scaled:.{3 + (scaled >= 999.5)}g}{units[power]}"


def duration(seconds: float) -> str:
    return _scaled(seconds * 1e9, 1000, [" ns", " us", " ms", " s"])


def byte_size(count: float) -> str:
    return _scaled(count, 1024, [" B", " KiB", " MiB", " GiB"])


def quantity(count: float) -> str:
    return _scaled(count, 1000, ["", "k", "M", "G"])


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 9.995 else 1}f}x"
