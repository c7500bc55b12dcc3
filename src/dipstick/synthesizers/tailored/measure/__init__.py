"""The questions that are put to the real rows, and what each takes of the budget's μ².

All that is left goes to the last one.
"""

COUNT_SHARE = 0.005
UNITS_SHARE = 0.005
ZOOM_SHARE = 0.03
DEPTH_SHARES = (0.12, 0.26, 0.22, 0.16, 0.12, 0.12)
"""How the zoom's share is spread over its depths. Few columns reach the last ones."""
MARGINS_SHARE = 0.10
DEPENDENCE_SHARE = 0.10
PILOT_SHARES = (0.05, 0.08)
