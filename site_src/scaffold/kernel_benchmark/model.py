"""What one block does, for the simulator. Each function gets every argument by name."""

from collector.simulator import Context, Tile


def baseline(ctx: Context, a: float, x: Tile, y: Tile, **_: object) -> None:
    _saxpy(ctx, a, x, y, width=ctx.threads)


def optimized(ctx: Context, a: float, x: Tile, y: Tile, **_: object) -> None:
    _saxpy(ctx, a, x, y, width=4 * ctx.threads)


def _saxpy(ctx: Context, a: float, x: Tile, y: Tile, width: int) -> None:
    # A slice may run past the end: those elements are masked.
    part = slice(ctx.program_id() * width, (ctx.program_id() + 1) * width)
    ctx.store(y[part], ctx.fma(a, ctx.load(x[part]), ctx.load(y[part])))
