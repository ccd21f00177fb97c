"""The colours of actions in pictures and reports."""

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
PALETTE: list[Colour] = [
    (0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0), (240, 228, 66),
]  # fmt: skip
