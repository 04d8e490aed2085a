"""The colours of plots. Blue and vermilion stay apart under each kind of colour blindness."""

INK = "#1f2429"
MUTED = "#5c6670"
RULE = "#d5dade"
PAPER = "#ffffff"
ACCENT = "#0072b2"
ALERT = "#c85500"

# In a page each colour gives way to a property of the style sheet, which follows dark mode.
PROPERTIES = {
    INK: "--fr-ink",
    MUTED: "--fr-muted",
    RULE: "--fr-rule",
    PAPER: "--fr-paper",
    ACCENT: "--fr-accent",
    ALERT: "--fr-alert",
}
