"""Dask arrays: the cost of chunks, and the size of the graph for 10 TB."""

import time
from collections import Counter

import dask.array as da
import numpy as np
from common import large, seconds
from dask.utils import key_split
from skimage.restoration import denoise_wavelet

import besovfit as bf
from besovfit._denoise.plan import Plan

SIDE = 256


def processor_seconds(call) -> float:
    def once() -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    return min(once() for _ in range(3))


def cost() -> None:
    y = large((2 * SIDE, 2 * SIDE, 2 * SIDE + 77))
    chunks = da.from_array(y, SIDE).map_blocks(np.ascontiguousarray).persist()
    for effort in "fast", "balanced":
        whole = processor_seconds(lambda e=effort: bf.denoise(y, effort=e))
        chunked = processor_seconds(lambda e=effort: bf.denoise(chunks, effort=e).persist())
        print(
            f"{effort}: processor time over that in memory {chunked / whole:.2f}; "
            f"{chunked / y.size * 1e9:.1f} ns a sample"
        )
    overlap = chunks.map_overlap(denoise_wavelet, depth=16, boundary="reflect", meta=y[:0, :0, :0])
    peer, ours = seconds(overlap.persist, lambda: bf.denoise(chunks).persist())
    print(f"balanced: {peer / ours:.1f} times faster than map_overlap with denoise_wavelet")


def graph(count: int = 12) -> None:
    shape = (count * SIDE + 5,) * 3
    tasks = Counter(map(key_split, bf.denoise(da.zeros(shape, chunks=SIDE + 1, dtype="f4")).dask))
    print(f"{count}^3 chunks: {tasks.total() / count**3:.1f} tasks a chunk")
    huge = (round((1e13 / 4) ** (1 / 3)),) * 3
    plan, inner = Plan(huge, "balanced").in_core, [(10 * SIDE, 11 * SIDE)] * 3
    own, coarse = (np.prod(np.diff(spans)) / SIDE**3 for spans in plan.reach(0, inner))
    print(f"10 TB is {huge[0]}^3 samples in {(-(-huge[0] // SIDE)) ** 3:,} chunks")
    print(f"A chunk reads {own - 1:.1%} from its neighbours, {2 * coarse:.1%} from the next level")
    print("Stored levels:", plan.stored_levels())


if __name__ == "__main__":
    cost()
    graph()
