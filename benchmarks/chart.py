"""The README's chart of speed ratios, from the results of `compare.py`."""

from sackson_envs.base.checks import require

# The paths that have an outside peer, with their headings and colours.
GROUPS = {
    "AEC loop": ("PettingZoo loop", "#2f6fb3"),
    "Raw batch": ("Batch of 1,024, raw planes, all cores", "#c4562d"),
    "Channels-first batch": ("The same with channels first", "#9c3f1f"),
    "Batch": ("Batch of 1,024, all planes, all cores", "#d9822b"),
    "JAX": ("lax.scan over 1,024 games, all planes, all cores", "#a8873a"),
    "Beside EnvPool": ("Batch of 1,024, raw planes, fresh arrays, all cores", "#b0406f"),
    "Small batch": ("Batch of 16, raw planes, fresh arrays", "#c9708f"),
    "Playouts": ("Playouts, one core", "#2e8b6a"),
    "Search": ("Tree search, one core", "#8a5cb8"),
}
INK, PAPER = "#23272e", "#fbfaf7"


def draw_chart(results, path):
    matplotlib = require("matplotlib", "bench")
    matplotlib.rcParams |= {"svg.hashsalt": "speed", "font.size": 10, "text.color": INK}
    figure = require("matplotlib.figure", "bench").Figure(figsize=(8.6, 10), facecolor=PAPER)
    axes = figure.add_axes((0.5, 0.06, 0.47, 0.86), facecolor=PAPER)
    place, y = axes.get_yaxis_transform(), 0.0
    for group, (heading, colour) in GROUPS.items():
        if not (rows := [result for result in results if result["path"] == group]):
            continue
        axes.text(-1.02, y, heading, transform=place, va="center", weight="bold", color=colour)
        for row in rows:
            y -= 1
            peer = row["peer"].partition("(")[0].removesuffix("-v1")
            axes.text(-1.02, y, row["game"], transform=place, va="center")
            axes.text(-0.77, y, f"vs {peer}", transform=place, va="center", alpha=0.7)
            axes.barh(y, row["ratio"] - 1, left=1, height=0.7, color=colour)
            label = f" {row['ratio']:.1f}×"
            axes.text(max(row["ratio"], 1), y, label, va="center", weight="bold")
            if row["sizes"]:
                sizes = "{:,} values to its {:,}  ".format(*row["sizes"])
                axes.text(0, y, sizes, transform=place, ha="right", va="center", size=8, alpha=0.7)
        y -= 1.4
    axes.axvline(1, color=INK, linewidth=1, linestyle=":")
    axes.text(1, y + 0.3, "the peer", ha="center", va="top", size=9, alpha=0.7)
    axes.set_ylim(y + 0.4, 0.5)
    axes.set_xscale("log")
    axes.margins(x=0.14)
    axes.axis("off")
    figure.text(0.02, 0.96, "Steps a second, as a multiple of the peer's", size=13, weight="bold")
    note = (
        "No peer has these games: each is set against the peer's nearest one, at its best settings."
    )
    figure.text(0.02, 0.935, note, size=9, alpha=0.7)
    note = "The scale is logarithmic. The values counted are those written for a game at each step."
    figure.text(0.02, 0.02, note, size=8, alpha=0.7)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
