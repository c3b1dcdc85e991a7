from collector.simulator import Context, Tile

TILE, RUN = 32, 4


def baseline(
    ctx: Context, image: Tile, weights: Tile, result: Tile, radius: int, **_: object
) -> None:
    width, height, _depth = ctx.block
    top, left = ctx.program_id(1) * height, ctx.program_id(0) * width
    taps, total = ctx.load(weights), ctx.zeros((height, width))
    offsets = [(i, j) for i in range(2 * radius + 1) for j in range(2 * radius + 1)]
    corners = [(top + i - radius, left + j - radius) for i, j in offsets]
    # Every load is issued before the first is needed.
    loaded = [ctx.load(image[y : y + height, x : x + width]) for y, x in corners]
    for (i, j), values in zip(offsets, loaded, strict=True):
        ctx.fma(taps[i, j], values, total, out=total)
    ctx.store(result[top : top + height, left : left + width], total)


def padded_lds_tile(
    ctx: Context, image: Tile, weights: Tile, result: Tile, radius: int, **_: object
) -> None:
    span = TILE + 2 * radius
    top, left = ctx.program_id(1) * TILE, ctx.program_id(0) * TILE
    tile = ctx.shared((span, span | 1))[:, :span]
    taps, total = ctx.load(weights), ctx.zeros((TILE, TILE))
    y, x = top - radius, left - radius
    ctx.copy(ctx.load(image[y : y + span, x : x + span]), tile)
    ctx.wait()
    for i in range(2 * radius + 1):
        # Neighbouring threads' windows overlap.
        window = ctx.copy(tile[i : i + TILE], per_thread=RUN + 2 * radius)
        for j in range(2 * radius + 1):
            ctx.fma(taps[i, j], window[:, j : j + TILE], total, out=total)
    ctx.store(result[top : top + TILE, left : left + TILE], total)
