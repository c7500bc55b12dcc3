"""What each step takes of the budget's μ². All that is left goes to the last measurement."""

COUNT = 0.005
UNITS = 0.005
ZOOM = 0.03
MARGINS = 0.10
DEPENDENCE = 0.10
PILOTS = (0.05, 0.08)
