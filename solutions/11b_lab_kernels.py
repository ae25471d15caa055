# ---
# jupyter:
#   jupytext:
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Write GPU kernels (lab): solutions
#
# [Lesson 11](../chapters/11_gpu_architecture.py) · [Exercises](../exercises/11b_lab_kernels.py) ·
# [About the labs](../docs/labs.md)
#
# *This lab takes about two hours. You do not need a GPU.*
#
# Lesson 11 explained how a GPU runs a kernel. In this lab you write five kernels, and run them on a
# small simulated GPU. The simulator computes their results, and counts every byte that they move to
# or from HBM. We call these bytes the kernel's *HBM traffic*. For each kernel, you first predict
# the traffic, then write the code, and then compare your prediction with the count.
#
# After this lab, you will be able to:
#
# - write a kernel that works on tiles, in the style of the Triton language;
# - predict how much traffic kernel fusion and tiling save;
# - compute a softmax one tile at a time, and use that to write FlashAttention;
# - explain why no tile size makes the attention of a decode step compute-bound.

# %% [markdown] tags=["practice"]
# Replace each `...` with your code, and then run the check below it. A cell that needs one of your
# kernels waits until that kernel has passed its check. Only the five exercises carry points.

# %%
# Set-up: run this cell first.
import math

import numpy as np
from IPython.display import display

from mlinfra.catalog import H100, LLAMA3_8B
from mlinfra.course import guess, your_turn
from mlinfra.course.exercises import Workbook
from mlinfra.formats import BF16, FP32
from mlinfra.lessons.lab_kernels import figures
from mlinfra.lessons.lab_kernels import language as tl
from mlinfra.lessons.lab_kernels.checker import attention
from mlinfra.lessons.lab_kernels.errors import KernelError
from mlinfra.lessons.lab_kernels.gpu import GPU, ON_CHIP_BYTES, Estimator
from mlinfra.napkin import roofline
from mlinfra.tables import Table
from mlinfra.units import MB, show
from mlinfra.viz import plot

# %%
workbook = Workbook("11b_lab_kernels")

# %% [markdown]
# ## A kernel loads tiles, computes, and stores tiles
#
# In lesson 11, a kernel described the work of one thread. **Triton** is a language in which a
# kernel describes the work of a whole thread block, and a compiler divides that work among the
# threads. Our simulator follows Triton, and uses its names. As in Triton, the functions that a
# kernel can call are in a module named `tl`.
#
# A kernel is a Python function that runs once for each thread block, or *block* for short. All the
# blocks together form the **grid**. Every block gets the same arguments, but has its own position
# in the grid. A block does three things:
#
# 1. It *loads* a small piece of each input from HBM into the on-chip memory of its SM, which means
#    the registers and the shared memory. Such a piece is called a **tile**.
# 2. It computes with the tiles. This causes no HBM traffic.
# 3. It *stores* a tile of the output in HBM.
#
# This kernel multiplies two vectors, value by value. In all our kernels, the argument `tile` is a
# number: the length of a tile. Like `np.arange`, `tl.arange(0, tile)` gives the whole numbers from
# 0 to `tile - 1`.


# %%
def multiply(left, right, product, tile):
    """Compute one tile of product = left * right."""
    length = product.shape[0]
    start = tl.program_id(0) * tile  # program_id(0) is this block's position: 0, 1, 2, ...
    offsets = start + tl.arange(0, tile)  # These are the indexes of this block's values.
    mask = offsets < length

    left_tile = tl.load(left[offsets], mask=mask)
    right_tile = tl.load(right[offsets], mask=mask)
    tl.store(product[offsets], left_tile * right_tile, mask=mask)


# %% [markdown]
# The expression `left[offsets]` reads nothing. It only names some places in HBM, which `tl.load`
# then reads. If the length is not a multiple of `tile`, the last block has some indexes that are
# past the end of the vector. The **mask** is `False` for those indexes. A load gives 0 for them,
# and a store skips them.
#
# The host copies each input to HBM with `gpu.array`, and reserves space for the output with
# `gpu.empty`. It then *launches* the kernel. The arguments of `gpu.launch` are the kernel, the
# number of blocks in the grid, and then the kernel's own arguments. For 10 values and tiles of 4,
# the grid needs 3 blocks. The function `tl.cdiv` computes this: it divides and rounds up. At the
# end, `gpu.read` copies the result back to the host.

# %% tags=["ungraded"]
gpu = GPU(BF16)
left = gpu.array("left", np.arange(10))
right = gpu.array("right", np.full(10, 2))
product = gpu.empty("product", 10)

grid = tl.cdiv(10, 4)
gpu.launch(multiply, grid, left, right, product, 4)

print(f"Result: {gpu.read(product)}")
print(f"HBM traffic: {show(gpu.bytes_moved, 'B')}")

# %% [markdown]
# The kernel read two vectors and wrote one. Each has 10 values of 2 bytes, so the traffic is **60
# bytes**. Move the slider below to see each load and store. The simulator runs the blocks one after
# another, but a real GPU runs many at once, in any order.

# %% tags=["ungraded"]
figures.step_through(gpu)

# %% [markdown]
# Try a mistake. Remove `mask=mask` from one load, and run the cells again. A real GPU would usually
# read the wrong memory with no warning, but the simulator stops and explains. It also stops if two
# blocks of one launch write the same place, or if part of an output is never written. Put the mask
# back before you go on.
#
# Tiles support `+`, `-`, `*` and `/`, with numpy's rules for shapes. This table lists the other
# functions that you will need. To see a tile while you debug a kernel, `print` it.
#
# | Function | Result |
# |:--|:--|
# | `tl.load(x[i], mask=m, other=0)` | A tile, which holds `other` where the mask is `False` |
# | `tl.zeros(shape)`, `tl.full(shape, value)` | A new tile, in which all values are the same |
# | `tl.exp(t)`, `tl.sigmoid(t)` | That function of each value |
# | `tl.maximum(t, u)` | The larger of the two values at each position |
# | `tl.where(condition, t, u)` | `t` where the condition is `True`, and `u` elsewhere |
# | `tl.max(t)`, `tl.sum(t)` | The largest value of the tile, or the sum of its values |
# | `tl.max(t, axis=1, keep_dims=True)` | A column with each row's maximum. `tl.sum` is similar |
# | `tl.dot(t, u)`, `tl.trans(t)` | The matrix product, and the transpose |

# %% [markdown]
# ## Kernel fusion keeps intermediate results on the chip
#
# In the middle of its MLP, Llama combines two arrays that are called `gate` and `up`. The operation
# is named *SwiGLU*:
#
# $$y = \text{gate} \times \text{sigmoid}(\text{gate}) \times \text{up}$$
#
# Here $\text{sigmoid}(x) = 1 / (1 + e^{-x})$. The operation is *elementwise*: each value of $y$
# depends only on the inputs at the same position. If you write this formula in PyTorch, it launches
# three kernels, one for each operation. We can do the same with `multiply` and one more kernel.


# %%
def sigmoid(x, y, tile):
    """Compute one tile of y = sigmoid(x)."""
    offsets = tl.program_id(0) * tile + tl.arange(0, tile)
    mask = offsets < y.shape[0]
    x_tile = tl.load(x[offsets], mask=mask)
    tl.store(y[offsets], tl.sigmoid(x_tile), mask=mask)


# %% [markdown]
# Suppose that each array has $n$ values of $b$ bytes. The sigmoid reads one array and writes one.
# Each multiplication reads two arrays and writes one. So the traffic $M$ of the three kernels is:
#
# $$M = (2 + 3 + 3) \, n b = 8 n b$$
#
# We will count this for one layer of Llama 3 8B, with 8,192 tokens. For each token, each array has
# `llama.ffn` values, which is the length of the MLP's expanded vector.
#
# Arrays of that size are too large to simulate with `GPU`, so we use a second simulator, called
# `Estimator`. It only counts, and computes no result. Its method `random` makes an input array,
# which has a shape but no values. To save time, it runs only two typical blocks, and scales their
# counts up to the whole grid. It also gives the roofline model's lower bound on the time:
#
# $$T \ge \max\left(\frac{F}{R_\text{peak}},\ \frac{M}{\text{BW}}\right)$$
#
# Here $F$ is the kernel's FLOPs. $R_\text{peak}$ is the peak throughput of an H100, and $\text{BW}$
# is its memory bandwidth.

# %%
llama = LLAMA3_8B
TOKENS = 8192
VECTOR_TILE = 1024  # This is the length of a tile that has one axis.
MATRIX_TILE = 128  # This is the side of a tile that has two axes.
mlp_values = TOKENS * llama.ffn  # This is n.

# %% tags=["ungraded"]
unfused = Estimator(BF16)
gate = unfused.random("gate", mlp_values)
up = unfused.random("up", mlp_values)
first_result = unfused.empty("first_result", mlp_values)
second_result = unfused.empty("second_result", mlp_values)
y = unfused.empty("y", mlp_values)

grid = tl.cdiv(mlp_values, VECTOR_TILE)
unfused.launch(sigmoid, grid, gate, first_result, VECTOR_TILE)
unfused.launch(multiply, grid, gate, first_result, second_result, VECTOR_TILE)
unfused.launch(multiply, grid, second_result, up, y, VECTOR_TILE)

print(f"Values in each array: {TOKENS:,} × {llama.ffn:,} = {mlp_values:,}")
print(f"Traffic by the formula: {show(8 * mlp_values * BF16.bytes, 'B')}")
figures.counts("SwiGLU in one layer", {"three kernels": unfused})

# %% [markdown]
# The three kernels move **1.88 GB**. They do 6 FLOPs for each value of $y$: four for the sigmoid,
# and one for each multiplication. So their arithmetic intensity is only **0.375 FLOPs per byte**.
# The ridge point of an H100 in BF16 is hundreds of times as high, so the traffic decides their
# time.
#
# Much of this traffic is for the two intermediate results, which one kernel writes to HBM and the
# next kernel reads back. **Kernel fusion** combines several kernels into one, so that intermediate
# results stay on the chip.
#
# **Your turn.** Predict the traffic of one fused kernel that computes the same `y`. Use
# `mlp_values` and `BF16.bytes`.

# %% tags=["ungraded"]
fused_prediction = ...  # in bytes
your_turn("lab-kernels.fused-bytes", fused_prediction)

# %% [markdown] tags=["exercise:fused_swiglu"]
# ## Exercise 1: Fuse three kernels into one
# *1 point, about 10 minutes*
#
# Write one kernel that computes `y` from the vectors `gate` and `up`. The grid has
# `tl.cdiv(length, tile)` blocks. The kernel must not load any input value more than once.
#
# In every exercise, the check launches your kernel on small random arrays, whose sizes are not
# always multiples of `tile`. It tests the result, and it tests that the traffic is within a limit.

# %% [markdown] tags=["practice"]
# <details><summary>Hint</summary>
#
# Start from a copy of `multiply`. Only the names and the value that you store need to change.
#
# </details>


# %%
def fused_swiglu(gate, up, y, tile):
    """Compute one tile of y = gate * sigmoid(gate) * up."""
    ### BEGIN SOLUTION
    offsets = tl.program_id(0) * tile + tl.arange(0, tile)
    mask = offsets < y.shape[0]
    gate_tile = tl.load(gate[offsets], mask=mask)
    up_tile = tl.load(up[offsets], mask=mask)
    y_tile = gate_tile * tl.sigmoid(gate_tile) * up_tile
    tl.store(y[offsets], y_tile, mask=mask)
    ### END SOLUTION


# %% tags=["check"]
workbook.check("fused_swiglu", fused_swiglu)


# %% tags=["ungraded"]
def count_fused_swiglu():
    """Count your kernel for one layer of Llama 3 8B."""
    estimator = Estimator(BF16)
    gate = estimator.random("gate", mlp_values)
    up = estimator.random("up", mlp_values)
    y = estimator.empty("y", mlp_values)
    estimator.launch(fused_swiglu, tl.cdiv(mlp_values, VECTOR_TILE), gate, up, y, VECTOR_TILE)
    return estimator


if workbook.ready("fused_swiglu"):
    fused = count_fused_swiglu()
    print(f"Time of three kernels / time of one: {show(unfused.time / fused.time, 'x')}")
    display(figures.counts("SwiGLU in one layer", {"three kernels": unfused, "fused": fused}))

# %% [markdown]
# Compare the count with your prediction. The fused kernel does the same FLOPs, but it moves only
# $3nb$ bytes instead of $8nb$. That is **705 MB**, so it can be **2.67 times** as fast. PyTorch's
# compiler, `torch.compile`, fuses chains of elementwise operations automatically, and writes the
# fused kernels in Triton.

# %% [markdown]
# ## Tiling uses each loaded value many times
#
# Our next operation is the matrix multiplication $Z = XW$. Its output is a matrix, so the grid has
# two axes. We give `launch` a pair of numbers as the grid, and a block finds its position with
# `tl.program_id(0)` and `tl.program_id(1)`.
#
# In the *naive* kernel, each block computes one value of $Z$. It goes along one row of $X$ and down
# one column of $W$, and adds up the products. The direction along which it adds is called the
# *inner dimension*. The variable that holds the sum so far is called the **accumulator**.


# %%
def naive_matmul(x, w, z, tile):
    """Compute one value of z = x @ w, and load `tile` values of each input at a time."""
    row = tl.program_id(0)
    column = tl.program_id(1)
    inner_size = x.shape[1]

    accumulator = 0
    for start in range(0, inner_size, tile):
        inner = start + tl.arange(0, tile)
        x_tile = tl.load(x[row, inner], mask=inner < inner_size)
        w_tile = tl.load(w[inner, column], mask=inner < inner_size)
        accumulator += tl.sum(x_tile * w_tile)
    tl.store(z[row, column], accumulator)


# %%
def run_matmul(gpu, kernel, side, tile, grid):
    """Multiply two random matrices of `side` × `side` values on a simulated GPU."""
    x = gpu.random("x", (side, side))
    w = gpu.random("w", (side, side))
    z = gpu.empty("z", (side, side))
    gpu.launch(kernel, grid, x, w, z, tile)


side = llama.hidden  # This is d, which is 4,096.

# %% tags=["ungraded"]
naive = Estimator(BF16)
run_matmul(naive, naive_matmul, side, VECTOR_TILE, grid=(side, side))
figures.counts("Multiplying two 4,096 × 4,096 matrices in BF16", {"naive": naive})

# %% [markdown]
# The naive kernel moves **275 GB**, because every block loads its own copy of a row and a column.
# For matrices of $d \times d$ values, there are $d^2$ blocks, and each one loads $2d$ values. So
# the loads alone move $2 d^3 b$ bytes.
#
# In the *tiled* kernel of lesson 11, each block computes a tile of $\tau \times \tau$ values of
# $Z$. The side $\tau$ (the Greek letter tau) is the argument `tile` in the code. The grid has
# $(d / \tau)^2$ blocks. Each block loads $\tau$ rows of $X$ and $\tau$ columns of $W$, one pair of
# tiles at a time. At the end, it stores its tile of $Z$.
#
# **Your turn.** Predict the traffic of the tiled kernel in BF16, with $d$ equal to `side` and
# $\tau = 128$.

# %% tags=["ungraded"]
tiled_prediction = ...  # in bytes
your_turn("lab-kernels.tiled-bytes", tiled_prediction)

# %% [markdown] tags=["exercise:tiled_matmul"]
# ## Exercise 2: Multiply matrices in tiles
# *2 points, about 20 minutes*
#
# Write the tiled kernel. The block at position $(i, j)$ computes the `tile` × `tile` values of `z`
# that start at row `i * tile` and column `j * tile`. The matrices are not always square: `x` has
# the shape `(height, inner_size)`, `w` has `(inner_size, width)`, and `z` has `(height, width)`.
#
# A block must load each tile that it needs only once, and store its tile of `z` only once. The
# check uses a tiny SM that holds only 16 tiles, so you cannot load whole rows. Go along the inner
# dimension one tile at a time.

# %% [markdown]
# A square tile needs a vector of row indexes and a vector of column indexes. As in numpy,
# `rows[:, None]` turns a vector into a column, and `columns[None, :]` turns a vector into a row.
# Used together, they select every pair of a row and a column. The mask must test both indexes, and
# `&` combines the two tests. The next cell defines two helpers that do this. Their arguments `rows`
# and `columns` are vectors of indexes. You can call them in all your remaining kernels.


# %%
def load_tile(matrix, rows, columns):
    """Load some rows and columns of a matrix. Places outside the matrix give 0."""
    height, width = matrix.shape
    mask = (rows[:, None] < height) & (columns[None, :] < width)
    return tl.load(matrix[rows[:, None], columns[None, :]], mask=mask)


def store_tile(matrix, rows, columns, values):
    """Store a tile in some rows and columns of a matrix. Places outside the matrix are skipped."""
    height, width = matrix.shape
    mask = (rows[:, None] < height) & (columns[None, :] < width)
    tl.store(matrix[rows[:, None], columns[None, :]], values, mask=mask)


# %% [markdown] tags=["practice"]
# <details><summary>Hint 1</summary>
#
# Follow `naive_matmul`. Its `row` and `column` become vectors of `tile` indexes, and its
# accumulator becomes `tl.zeros((tile, tile))`.
#
# </details>
# <details><summary>Hint 2</summary>
#
# In the loop, load `load_tile(x, rows, inner)` and `load_tile(w, inner, columns)`. Add their
# `tl.dot` to the accumulator. The zeros from outside a matrix do not change the sums.
#
# </details>


# %%
def tiled_matmul(x, w, z, tile):
    """Compute one tile of z = x @ w."""
    ### BEGIN SOLUTION
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    columns = tl.program_id(1) * tile + tl.arange(0, tile)
    inner_size = x.shape[1]

    accumulator = tl.zeros((tile, tile))
    for start in range(0, inner_size, tile):
        inner = start + tl.arange(0, tile)
        x_tile = load_tile(x, rows, inner)
        w_tile = load_tile(w, inner, columns)
        accumulator += tl.dot(x_tile, w_tile)
    store_tile(z, rows, columns, accumulator)
    ### END SOLUTION


# %% tags=["check"]
workbook.check("tiled_matmul", tiled_matmul)

# %% [markdown]
# The next cell steps through your kernel on small matrices. It runs even if your kernel has not
# passed yet, so you can use it to find a mistake. Look for tiles that several blocks load.

# %% tags=["ungraded"]
gpu = GPU(BF16)
try:
    run_matmul(gpu, tiled_matmul, side=10, tile=4, grid=(3, 3))
except KernelError as error:
    print(f"The kernel is not finished: {error}")
if gpu.accesses:
    display(figures.step_through(gpu))


# %% tags=["ungraded"]
def count_tiled_matmul(number_format, tile):
    """Count your kernel on matrices of 4,096 × 4,096 values."""
    estimator = Estimator(number_format)
    blocks = tl.cdiv(side, tile)
    run_matmul(estimator, tiled_matmul, side, tile, grid=(blocks, blocks))
    return estimator


if workbook.ready("tiled_matmul"):
    kernels = {"naive": naive, "tiles of 128": count_tiled_matmul(BF16, 128)}
    display(figures.counts("Multiplying two 4,096 × 4,096 matrices in BF16", kernels))

# %% [markdown]
# Compare the count with your prediction. Tiling reduces the traffic from **275 GB** to **2.18 GB**.
# Each block loads $2 \tau d$ values and stores $\tau^2$ values, so in general:
#
# $$M = \left(\frac{d}{\tau}\right)^2 (2 \tau d + \tau^2) \, b = \frac{2 d^3 b}{\tau} + d^2 b$$
#
# ### On-chip memory limits the tile size
#
# The multiplication takes $F = 2 d^3$ FLOPs. If we ignore the small term $d^2 b$, its arithmetic
# intensity is $I = F / M = \tau / b$, as in lesson 11. So a larger tile is better. But the tiles
# must fit on the SM. A block holds one tile of $X$, one tile of $W$, and the accumulator. The
# accumulator is in FP32, with 4 bytes for each value:
#
# $$\text{on-chip bytes} = 2 \tau^2 b + 4 \tau^2$$
#
# An SM of an H100 has 256 KiB of registers and 228 KiB of shared memory. The simulator treats them
# as one memory of `ON_CHIP_BYTES`, which is 484 KiB. This is generous, because a real kernel cannot
# use every byte of both. Both simulators add up the sizes of the tiles in a block's variables. If
# they do not fit, `GPU` stops with an error, while `Estimator` only reports their size.

# %% tags=["ungraded"]
guess("lab-kernels.which-format")

# %% tags=["result", "ungraded"]
for number_format in (FP32, BF16):
    print(f"Ridge point in {number_format}: {show(roofline.ridge(H100, number_format))} FLOP/byte")

if workbook.ready("tiled_matmul"):
    table_rows = []
    for number_format in (FP32, BF16):
        for tile in (32, 64, 128, 256):
            counted = count_tiled_matmul(number_format, tile)
            is_compute_bound = counted.intensity > roofline.ridge(H100, number_format)
            bottleneck = "compute" if is_compute_bound else "memory"
            held = show(counted.on_chip_bytes, "KiB")
            fits = "yes" if counted.on_chip_bytes <= ON_CHIP_BYTES else "no"
            table_rows.append([number_format.name, tile, counted.intensity, bottleneck, held, fits])

    header = ["Format", "Tile side", "Intensity (FLOP/byte)", "Bottleneck", "On-chip", "Fits?"]
    display(Table("Your tiled kernel on an H100", header, table_rows))

# %% [markdown] tags=["result"]
# The CUDA cores do the arithmetic in FP32, and their ridge point is only **20 FLOPs per byte**.
# Tiles of 128 fit on the SM, and give an intensity of about $128 / 4 = 32$. So the kernel is
# compute-bound.
#
# The much faster Tensor Cores do the arithmetic in BF16, and their ridge point is **295 FLOPs per
# byte**. Even tiles of 256 give an intensity of only about $256 / 2 = 128$. A block would then need
# **512 KiB**, which is already more than the SM has.

# %% [markdown]
# **Your turn.** At what tile side does the intensity $\tau / b$ equal the ridge point in FP32? The
# ridge point is `roofline.ridge(H100, FP32)`.

# %% tags=["ungraded"]
crossing_tile = ...
your_turn("lab-kernels.ridge-tile", crossing_tile)

# %% [markdown]
# **Your turn.** What is the largest tile side that fits in `ON_CHIP_BYTES`, with inputs in BF16?

# %% tags=["ungraded"]
largest_tile = ...
your_turn("lab-kernels.largest-tile", largest_tile)

# %% [markdown]
# ### Real kernels share tiles through the L2 cache
#
# Real BF16 matrix multiplications on an H100 are compute-bound, although no tile that fits on an SM
# is large enough. The reason is the L2 cache, which our simulator leaves out.
#
# An H100 has 132 SMs. With one block on each SM, that is enough to compute a square of 11 × 11 =
# 121 tiles of $Z$ at the same time. The blocks in one row of this square need the same tiles of
# $X$, and the blocks in one column need the same tiles of $W$. So each of those tiles is needed by
# 11 blocks at about the same time. Only the first block reads it from HBM, and the other ten find
# it in the L2 cache. Together, the 121 blocks cause the same HBM traffic as one block with a tile
# side of $11 \tau$. Their intensity is $11 \tau / b$.

# %% tags=["ungraded"]
needed_tile = roofline.ridge(H100, BF16) * BF16.bytes
print(f"Tile side that reaches the ridge point in BF16: {show(needed_tile)}")
print(f"Size of its accumulator alone: {show(needed_tile**2 * FP32.bytes, 'KiB')}")

blocks_that_share = math.isqrt(H100.sms)
shared_intensity = blocks_that_share * MATRIX_TILE / BF16.bytes
print(f"Blocks that share each tile: {blocks_that_share}")
print(f"Intensity with this sharing: {show(shared_intensity)} FLOP/byte")

# %% [markdown]
# To reach the ridge point alone, one block would need a tile side of 295 × 2 = **590**. Its
# accumulator would be almost three times as large as the SM's memory. With perfect sharing, tiles
# of 128 give **704 FLOPs per byte**, which is well above the ridge point. For this reason, fast
# kernels order their blocks so that neighboring tiles of $Z$ are computed at the same time.

# %% [markdown]
# ## Online softmax saves one pass over the data
#
# The **softmax** function turns a row of scores $x_1, \dots, x_n$ into positive weights that add up
# to 1. A model uses it in attention, and to turn the scores of the vocabulary into probabilities.
# From here on, a *weight* is one of these results, and not a parameter of the model.
#
# $$y_i = \frac{e^{x_i - m}}{\ell} \qquad\qquad m = \max_j x_j \qquad\qquad
# \ell = \sum_j e^{x_j - m}$$
#
# We call $m$ the *maximum* and $\ell$ the *total*. Subtracting $m$ does not change the result,
# because it divides the top and the bottom of the fraction by the same number. But without it,
# $e^{x_i}$ would overflow for a score of 89 or more, because the largest FP32 value is about
# $e^{88.7}$.
#
# If a row does not fit on the chip, the direct method reads it three times. Each reading is called
# a *pass*. The first pass finds $m$, the second finds $\ell$, and the third computes the output.


# %%
def three_pass_softmax(x, y, tile):
    """Compute the softmax of one row of x, and store it in the same row of y."""
    row = tl.program_id(0)
    length = x.shape[1]

    maximum = -math.inf
    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        # Past the end of the row we load minus infinity, which changes neither m nor the total.
        x_tile = tl.load(x[row, columns], mask=columns < length, other=-math.inf)
        maximum = tl.maximum(maximum, tl.max(x_tile))

    total = 0
    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        x_tile = tl.load(x[row, columns], mask=columns < length, other=-math.inf)
        total += tl.sum(tl.exp(x_tile - maximum))

    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        x_tile = tl.load(x[row, columns], mask=columns < length, other=-math.inf)
        tl.store(y[row, columns], tl.exp(x_tile - maximum) / total, mask=columns < length)


# %% [markdown]
# We count this kernel's traffic for a batch of 256 requests. Each request has one row, with an FP32
# score for each of the 128,256 tokens in Llama's vocabulary. The grid has one block for each row.

# %% tags=["ungraded"]
requests = 256


def count_softmax(kernel):
    """Count a softmax kernel on the vocabulary scores of a batch."""
    estimator = Estimator(FP32)
    x = estimator.random("x", (requests, llama.vocab))
    y = estimator.empty("y", (requests, llama.vocab))
    estimator.launch(kernel, requests, x, y, VECTOR_TILE)
    return estimator


three_passes = count_softmax(three_pass_softmax)
print(f"Size of one row: {show(llama.vocab * FP32.bytes, 'KiB')}")
figures.counts("Softmax over the vocabulary", {"three passes": three_passes})

# %% [markdown]
# One row takes **501 KiB**, so it does not fit on an SM. Three reads and one write move **525 MB**.
#
# It seems that we need $m$ before we can start on $\ell$. **Online softmax** finds both in one
# pass. It keeps the maximum and the total of the tiles that it has seen so far. When a new tile
# raises the maximum, the old total was computed with the wrong $m$. We can correct all its terms at
# once, by multiplying it by $e^{m - m_\text{new}}$. We call this factor the *correction*. It works
# because $e^{x - m} \cdot e^{m - m_\text{new}} = e^{x - m_\text{new}}$. So for each tile, we
# compute:
#
# $$m_\text{new} = \max(m,\ \text{largest } x_j \text{ in the tile})$$
#
# $$\ell_\text{new} = \ell \cdot e^{m - m_\text{new}} +
# \sum_{x_j \text{ in the tile}} e^{x_j - m_\text{new}}$$
#
# We start with $m = -\infty$ and $\ell = 0$. For the first tile, the correction is then
# $e^{-\infty} = 0$, so that tile needs no special case. Here is an example in numpy, for a row of
# two tiles.

# %% tags=["ungraded"]
first_tile = np.array([1.0, 2.0])
second_tile = np.array([4.0, 3.0])

maximum = first_tile.max()
total = np.exp(first_tile - maximum).sum()
print(f"After the first tile: maximum = {maximum}, total = {total:.3f}")

new_maximum = max(maximum, second_tile.max())
correction = np.exp(maximum - new_maximum)
total = total * correction + np.exp(second_tile - new_maximum).sum()
print(f"After the second tile: maximum = {new_maximum}, total = {total:.3f}")

whole_row = np.concatenate([first_tile, second_tile])
print(f"Total from the whole row at once: {np.exp(whole_row - whole_row.max()).sum():.3f}")

# %% [markdown]
# Both methods give a total of **1.553**. Online softmax is exact, and not an approximation.
#
# **Your turn.** Predict the traffic of online softmax for our batch. Use `requests`, `llama.vocab`
# and `FP32.bytes`.

# %% tags=["ungraded"]
softmax_prediction = ...  # in bytes
your_turn("lab-kernels.softmax-bytes", softmax_prediction)

# %% [markdown] tags=["exercise:online_softmax"]
# ## Exercise 3: Compute a softmax in two passes
# *2 points, about 15 minutes*
#
# Write a kernel that gives the same result as `three_pass_softmax`, but reads its row only twice.
# As before, the grid has one block for each row of `x`. The check includes rows that do not fit on
# its SM, and scores near 1,000 and near −1,000.

# %% [markdown] tags=["practice"]
# <details><summary>Hint</summary>
#
# Copy `three_pass_softmax`, and merge its first two loops. The correction needs both the old and
# the new maximum, so replace `maximum` only at the end of the loop's body.
#
# </details>


# %%
def online_softmax(x, y, tile):
    """Compute the softmax of one row of x, and store it in the same row of y."""
    ### BEGIN SOLUTION
    row = tl.program_id(0)
    length = x.shape[1]

    maximum = -math.inf
    total = 0
    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        x_tile = tl.load(x[row, columns], mask=columns < length, other=-math.inf)
        new_maximum = tl.maximum(maximum, tl.max(x_tile))
        correction = tl.exp(maximum - new_maximum)
        total = total * correction + tl.sum(tl.exp(x_tile - new_maximum))
        maximum = new_maximum

    for start in range(0, length, tile):
        columns = start + tl.arange(0, tile)
        x_tile = tl.load(x[row, columns], mask=columns < length, other=-math.inf)
        tl.store(y[row, columns], tl.exp(x_tile - maximum) / total, mask=columns < length)
    ### END SOLUTION


# %% tags=["check"]
workbook.check("online_softmax", online_softmax)

# %% tags=["ungraded"]
if workbook.ready("online_softmax"):
    kernels = {"three passes": three_passes, "online": count_softmax(online_softmax)}
    display(figures.counts("Softmax over the vocabulary", kernels))

# %% [markdown]
# Compare the count with your prediction. Online softmax moves **394 MB**, which saves a quarter of
# the traffic. That is a small gain, but the same idea gives a much larger gain in attention.

# %% [markdown]
# ## Standard attention writes its scores to HBM
#
# [Lesson 2b](../chapters/02b_transformer.py) described attention in words. For one head, and a
# sequence of $S$ tokens, its formula is:
#
# $$O = \text{softmax}\left(\frac{Q K^\top}{\sqrt{d_\text{head}}}\right) V$$
#
# - $Q$, $K$ and $V$ hold the queries, the keys and the values, and $O$ is the output. Each matrix
#   has one row for each token, and $d_\text{head}$ columns. This *head size* is `head_size` in our
#   kernels. For Llama 3 8B it is `llama.head_dim`, which is 128.
# - $K^\top$ is the transpose of $K$. So $Q K^\top$ is the $S \times S$ matrix of *attention
#   scores*, with one row for each query and one column for each key.
# - Dividing by $\sqrt{d_\text{head}}$ keeps the scores from growing with the size of the head.
# - The softmax is applied to each row. Its results are the weights for averaging the rows of $V$.
#
# A token must not see the tokens that come after it. So we set the score to $-\infty$ wherever the
# key comes after the query, which gives that key a weight of 0. This rule is the **causal mask**.
# It is not the kind of mask that we give to `tl.load`. We apply it with `tl.where`, to scores that
# are already on the chip.
#
# The standard implementation uses three kernels. The first one computes the scores.


# %%
def attention_scores(q, k, scores, tile):
    """Compute one tile of the scores, with the causal mask."""
    head_size = q.shape[1]
    queries = tl.program_id(0) * tile + tl.arange(0, tile)  # These are positions of tokens.
    keys = tl.program_id(1) * tile + tl.arange(0, tile)
    dims = tl.arange(0, head_size)  # A tile holds all the columns of its tokens.

    q_tile = load_tile(q, queries, dims)
    k_tile = load_tile(k, keys, dims)
    score_tile = tl.dot(q_tile, tl.trans(k_tile)) / math.sqrt(head_size)

    is_visible = keys[None, :] <= queries[:, None]
    score_tile = tl.where(is_visible, score_tile, -math.inf)
    store_tile(scores, queries, keys, score_tile)


# %% [markdown]
# You have already written the other two kernels. Your softmax replaces the scores with weights, in
# the same array. Your matrix multiplication then multiplies the weights by $V$.


# %% tags=["ungraded"]
def attention_arrays(gpu, length, head_size):
    """Make random q, k and v for one head, and an empty output."""
    q = gpu.random("q", (length, head_size))
    k = gpu.random("k", (length, head_size))
    v = gpu.random("v", (length, head_size))
    out = gpu.empty("out", (length, head_size))
    return q, k, v, out


def standard_attention(gpu, q, k, v, out, tile):
    """Launch the three kernels of standard attention."""
    length, head_size = q.shape
    blocks = tl.cdiv(length, tile)
    scores = gpu.empty("scores", (length, length))
    gpu.launch(attention_scores, (blocks, blocks), q, k, scores, tile)
    gpu.launch(online_softmax, length, scores, scores, tile)
    gpu.launch(tiled_matmul, (blocks, tl.cdiv(head_size, tile)), scores, v, out, tile)


def count_standard_attention(length):
    """Count standard attention for one head of Llama 3 8B."""
    estimator = Estimator(BF16)
    q, k, v, out = attention_arrays(estimator, length, llama.head_dim)
    standard_attention(estimator, q, k, v, out, MATRIX_TILE)
    return estimator


# %% tags=["ungraded"]
if workbook.ready("tiled_matmul", "online_softmax"):
    gpu = GPU(BF16)
    q, k, v, out = attention_arrays(gpu, length=10, head_size=4)
    standard_attention(gpu, q, k, v, out, tile=4)
    expected = attention(gpu.read(q), gpu.read(k), gpu.read(v), causal=True)  # This uses numpy.
    print(f"On a small example, the result is right: {np.allclose(gpu.read(out), expected)}")

    standard = count_standard_attention(TOKENS)
    input_and_output_bytes = 4 * TOKENS * llama.head_dim * BF16.bytes
    score_bytes = standard.bytes_allocated - input_and_output_bytes
    all_score_bytes = score_bytes * llama.heads * llama.layers
    print(f"Q, K, V and O of one head: {show(input_and_output_bytes, 'B')}")
    print(f"Scores of one head: {show(score_bytes, 'B')}")
    print(f"Traffic for writing them twice and reading them 3 times: {show(5 * score_bytes, 'B')}")
    print(f"Scores of all the heads in all the layers: {show(all_score_bytes, 'B')}")
    display(figures.counts("One attention head, with 8,192 tokens", {"standard": standard}))

# %% [markdown]
# The inputs and the output of one head take only **8.39 MB**, but its scores take **134 MB**. In
# training, standard attention keeps this matrix for the backward pass. For 32 heads in each of 32
# layers, that makes the **137 GB** of lesson 2b.
#
# The three kernels move **1.08 GB**, and the $S \times S$ matrix causes most of this traffic. The
# first kernel writes it, the softmax reads it twice and writes it again, and the last kernel reads
# it. These five transfers move **671 MB**. Almost all the rest is for tiles of $Q$, $K$ and $V$,
# each of which is loaded by many blocks.

# %% [markdown]
# ## FlashAttention keeps the scores on the chip
#
# **FlashAttention** fuses the three kernels into one. The difficulty is the softmax. A weight
# depends on the maximum and the total of its whole row, and a block sees only one tile of that row
# at a time. Online softmax solves this, if we apply its correction to the output too.
#
# Each block takes one tile of queries. For each query, it keeps a maximum $m$, a total $\ell$, and
# one row of an accumulator $A$. That row is the weighted sum of the rows of $V$ so far. The block
# starts with $m = -\infty$, $\ell = 0$ and $A = 0$. It then goes through $K$ and $V$, one tile of
# each at a time:
#
# 1. Compute a tile of scores $x$ as `attention_scores` does, with the division by
#    $\sqrt{d_\text{head}}$ and the causal mask.
# 2. Find the new maximum of each row: $m_\text{new} = \max(m,\ \text{row maximum of } x)$.
# 3. Compute the correction $c = e^{m - m_\text{new}}$, and the weights $P = e^{x - m_\text{new}}$.
# 4. Update the total: $\ell_\text{new} = c \, \ell + \text{row sum of } P$.
# 5. Update the accumulator: $A_\text{new} = c \, A + P \, V_\text{tile}$. Here $c$ multiplies each
#    row of $A$ by that row's correction, and $P \, V_\text{tile}$ is a matrix product.
#
# Step 5 works for the same reason as step 4. Every term of $A$ contains a weight $e^{x - m}$ with
# the old maximum, so the same factor $c$ corrects them all.
#
# The weights in $P$ have not been divided by the total, which is not known yet. So after the last
# tile, the block stores the output $O = A / \ell$. No score ever goes to HBM.
#
# Here is a small example with one query. There are three tiles with one key each, and each value is
# a single number. Tile 1 has the score 1 and the value 10. It gives $m = 1$ and
# $P = e^{1 - 1} = 1$, so $\ell = 1$ and $A = 10$. The table shows the steps for the other tiles.
#
# | | Tile 2, with the value 20 | Tile 3, with the value 30 |
# |:--|:--|:--|
# | Step 1: $x$ | 3 | 2 |
# | Step 2: $m_\text{new}$ | 3 | 3 |
# | Step 3: $c$ | $e^{1 - 3} = 0.135$ | $e^{3 - 3} = 1$ |
# | Step 3: $P$ | $e^{3 - 3} = 1$ | $e^{2 - 3} = 0.368$ |
# | Step 4: $c \, \ell + P$ | 0.135 × 1 + 1 = 1.135 | 1 × 1.135 + 0.368 = 1.503 |
# | Step 5: $c \, A + P \, V$ | 0.135 × 10 + 1 × 20 = 21.35 | 1 × 21.35 + 0.368 × 30 = 32.39 |
#
# The output is $A / \ell = 32.39 / 1.503 = 21.55$. An ordinary softmax of the three scores gives
# the weights 0.090, 0.665 and 0.245, and the weighted sum of the values is also 21.55.
#
# The causal mask also lets us skip some tiles. If all the keys of a tile come after the block's
# last query, all their weights are 0, and the block does not need to load that tile. So the first
# block loads one tile of $K$ and one of $V$, the second block loads two of each, and so on.
#
# **Your turn.** Predict the traffic of FlashAttention for one head in BF16, with `TOKENS` tokens. A
# tile has 128 tokens and `llama.head_dim` columns.

# %% tags=["ungraded"]
flash_prediction = ...  # in bytes
your_turn("lab-kernels.flash-bytes", flash_prediction)

# %% [markdown] tags=["exercise:flash_attention"]
# ## Exercise 4: Write FlashAttention
# *3 points, about 25 minutes*
#
# Write the kernel. All four arrays have the shape `(length, head_size)`. Block number `i` computes
# the `tile` rows of `out` that start at row `i * tile`. Follow the five steps above. A block must
# load its queries only once, and each tile of `k` and `v` at most once. It must skip the tiles that
# the causal mask hides completely.

# %% [markdown] tags=["practice"]
# <details><summary>Hint 1</summary>
#
# Each query has its own maximum and total. Keep them as columns, with the shape `(tile, 1)`. Start
# with `tl.full((tile, 1), -math.inf)` and `tl.zeros((tile, 1))`. The accumulator has the shape
# `(tile, head_size)`.
#
# </details>
# <details><summary>Hint 2</summary>
#
# The block's first query is `first_query = tl.program_id(0) * tile`, and the loop is
# `for start in range(0, first_query + tile, tile)`. Give `axis=1, keep_dims=True` to `tl.max` and
# `tl.sum`, so that their results are columns too. Keys past the end of the sequence need no extra
# care, because the causal mask hides them from every real query.
#
# </details>


# %%
def flash_attention(q, k, v, out, tile):
    """Compute causal attention for one tile of queries."""
    ### BEGIN SOLUTION
    head_size = q.shape[1]
    first_query = tl.program_id(0) * tile
    queries = first_query + tl.arange(0, tile)
    dims = tl.arange(0, head_size)
    q_tile = load_tile(q, queries, dims)

    maximum = tl.full((tile, 1), -math.inf)
    total = tl.zeros((tile, 1))
    accumulator = tl.zeros((tile, head_size))
    for start in range(0, first_query + tile, tile):
        keys = start + tl.arange(0, tile)
        k_tile = load_tile(k, keys, dims)
        v_tile = load_tile(v, keys, dims)

        scores = tl.dot(q_tile, tl.trans(k_tile)) / math.sqrt(head_size)
        is_visible = keys[None, :] <= queries[:, None]
        scores = tl.where(is_visible, scores, -math.inf)

        new_maximum = tl.maximum(maximum, tl.max(scores, axis=1, keep_dims=True))
        correction = tl.exp(maximum - new_maximum)
        weights = tl.exp(scores - new_maximum)
        total = correction * total + tl.sum(weights, axis=1, keep_dims=True)
        accumulator = correction * accumulator + tl.dot(weights, v_tile)
        maximum = new_maximum
    store_tile(out, queries, dims, accumulator / total)
    ### END SOLUTION


# %% tags=["check"]
workbook.check("flash_attention", flash_attention)

# %% [markdown]
# Step through your kernel. Each block should load more keys and values than the block before it.

# %% tags=["ungraded"]
gpu = GPU(BF16)
q, k, v, out = attention_arrays(gpu, length=14, head_size=6)
try:
    gpu.launch(flash_attention, tl.cdiv(14, 4), q, k, v, out, 4)
except KernelError as error:
    print(f"The kernel is not finished: {error}")
if gpu.accesses:
    display(figures.step_through(gpu))


# %% tags=["ungraded"]
def count_flash_attention(length):
    """Count your FlashAttention for one head of Llama 3 8B."""
    estimator = Estimator(BF16)
    q, k, v, out = attention_arrays(estimator, length, llama.head_dim)
    estimator.launch(flash_attention, tl.cdiv(length, MATRIX_TILE), q, k, v, out, MATRIX_TILE)
    return estimator


if workbook.ready("tiled_matmul", "online_softmax", "flash_attention"):
    standard = count_standard_attention(TOKENS)
    flash = count_flash_attention(TOKENS)
    kernels = {"standard": standard, "FlashAttention": flash}
    display(figures.counts("One attention head, with 8,192 tokens", kernels))

# %% [markdown]
# Compare the count with your prediction. FlashAttention computes the same result, and reduces the
# traffic from **1.08 GB** to **141 MB**. It also does about half the FLOPs, because it skips the
# hidden tiles.
#
# In general, there are $N = S / \tau$ blocks, where $\tau$ is the number of tokens in a tile. Each
# block moves one tile of $Q$ and one of $O$. On average, it also loads $(N + 1) / 2$ tiles of $K$,
# and as many of $V$. That makes $N + 3$ tiles for each block, and a tile takes
# $\tau \, d_\text{head} \, b$ bytes. So:
#
# $$M = N (N + 3) \, \tau \, d_\text{head} \, b = (S / \tau + 3) \, S \, d_\text{head} \, b$$
#
# ### Memory and traffic for longer sequences

# %% tags=["ungraded"]
guess("lab-kernels.doubling")

# %% tags=["result", "ungraded"]
lengths = [1024, 2048, 4096, 8192, 16384]

if workbook.ready("tiled_matmul", "online_softmax", "flash_attention"):
    methods = {"standard": count_standard_attention, "FlashAttention": count_flash_attention}
    memory = {}
    traffic = {}
    for name, count in methods.items():
        estimators = [count(length) for length in lengths]
        memory[name] = [each.bytes_allocated / MB for each in estimators]
        traffic[name] = [each.bytes_moved / MB for each in estimators]
        print(f"From 8,192 to 16,384 tokens, {name}:")
        print(f"  The memory grows {memory[name][-1] / memory[name][-2]:.1f} times.")
        print(f"  The traffic grows {traffic[name][-1] / traffic[name][-2]:.1f} times.")

    x_axis = plot.Axis("Sequence length (tokens)", lengths[0], lengths[-1], log=True, ticks=lengths)
    display(plot.lines("Memory for one head", lengths, memory, x_axis, "HBM used (MB)", log="y"))
    display(plot.lines("Traffic for one head", lengths, traffic, x_axis, "Traffic (MB)", log="y"))

# %% [markdown] tags=["result"]
# FlashAttention keeps only $Q$, $K$, $V$ and $O$ in HBM, so its memory is proportional to $S$. This
# is what makes long sequences possible. But every query still meets every earlier key, so its FLOPs
# and its traffic still grow with $S^2$.
#
# On a real H100, the HBM traffic is lower than our count. The keys and values of one head take only
# a few MB, so most of the repeated loads find them in the L2 cache.

# %% [markdown]
# ## Attention in a decode step stays memory-bound
#
# In FlashAttention, 128 queries share each tile of keys and values, so every loaded number is used
# 128 times. That works in training and in prefill. In a decode step, however, a request has only
# one new token. Its query must be compared with the keys of all $S$ tokens in the request's KV
# cache.
#
# A little sharing is still possible. With grouped-query attention (GQA), $h$ query heads share
# $h_\text{kv}$ KV heads, so each KV head serves a *group* of $g = h / h_\text{kv}$ query heads.
# Llama 3 8B has 32 query heads and 8 KV heads, so $g = 4$. We give each block one KV head, and the
# $g$ queries of its group.
#
# **Your turn.** Predict the traffic for one layer and one request, with `TOKENS` tokens in a BF16
# KV cache. Use `llama.kv_heads` and `llama.head_dim`. You can ignore the queries and the output.

# %% tags=["ungraded"]
decode_prediction = ...  # in bytes
your_turn("lab-kernels.decode-bytes", decode_prediction)

# %% [markdown] tags=["exercise:decode_attention"]
# ## Exercise 5: Attend over a KV cache
# *2 points, about 15 minutes*
#
# Adapt your FlashAttention to a decode step. The kernel must read the KV cache only once.
#
# - `q` and `out` have the shape `(heads, head_size)`, with one row for each query head.
# - `k` and `v` have the shape `(kv_heads, length, head_size)`. The cache already includes the new
#   token.
# - Block number `i` handles KV head `i`, and the `group` query heads that start at row `i * group`.
#   The size of a group is `group = heads // kv_heads`, which is $g$.
# - The new token sees the whole cache, so there is no causal mask. But the last tile can reach past
#   the end of the cache, and those keys must get a weight of 0. A masked load is not enough: a key
#   of zeros gets a score of 0, and the weight of that score is not 0.
#
# The arrays `k` and `v` have three axes, so `load_tile` does not work for them. Load a tile of keys
# with `tl.load(k[kv_head, keys[:, None], dims[None, :]], mask=keys[:, None] < length)`. Here
# `kv_head` is the block's number. As in `attention_scores`, `keys` holds the positions of the
# tile's tokens, and `dims` holds the indexes of all the columns.

# %% [markdown] tags=["practice"]
# <details><summary>Hint</summary>
#
# The tile of queries now has `group` rows, and so do the maximum, the total and the accumulator.
# The loop covers the whole cache. A key is visible if `keys[None, :] < length`. Set the scores of
# the other keys to $-\infty$, with `tl.where`.
#
# </details>


# %%
def decode_attention(q, k, v, out, tile):
    """Compute the attention of one new token, for the query heads that share one KV head."""
    ### BEGIN SOLUTION
    kv_heads, length, head_size = k.shape
    group = q.shape[0] // kv_heads
    kv_head = tl.program_id(0)
    heads = kv_head * group + tl.arange(0, group)
    dims = tl.arange(0, head_size)
    q_tile = load_tile(q, heads, dims)

    maximum = tl.full((group, 1), -math.inf)
    total = tl.zeros((group, 1))
    accumulator = tl.zeros((group, head_size))
    for start in range(0, length, tile):
        keys = start + tl.arange(0, tile)
        k_tile = tl.load(k[kv_head, keys[:, None], dims[None, :]], mask=keys[:, None] < length)
        v_tile = tl.load(v[kv_head, keys[:, None], dims[None, :]], mask=keys[:, None] < length)

        scores = tl.dot(q_tile, tl.trans(k_tile)) / math.sqrt(head_size)
        scores = tl.where(keys[None, :] < length, scores, -math.inf)

        new_maximum = tl.maximum(maximum, tl.max(scores, axis=1, keep_dims=True))
        correction = tl.exp(maximum - new_maximum)
        weights = tl.exp(scores - new_maximum)
        total = correction * total + tl.sum(weights, axis=1, keep_dims=True)
        accumulator = correction * accumulator + tl.dot(weights, v_tile)
        maximum = new_maximum
    store_tile(out, heads, dims, accumulator / total)
    ### END SOLUTION


# %% tags=["check"]
workbook.check("decode_attention", decode_attention)


# %% tags=["ungraded"]
def count_decode_attention(tile):
    """Count your kernel for one request, in one layer of Llama 3 8B."""
    estimator = Estimator(BF16)
    q = estimator.random("q", (llama.heads, llama.head_dim))
    k = estimator.random("k", (llama.kv_heads, TOKENS, llama.head_dim))
    v = estimator.random("v", (llama.kv_heads, TOKENS, llama.head_dim))
    out = estimator.empty("out", (llama.heads, llama.head_dim))
    estimator.launch(decode_attention, llama.kv_heads, q, k, v, out, tile)
    return estimator


if workbook.ready("decode_attention"):
    kernels = {f"tiles of {tile}": count_decode_attention(tile) for tile in (32, 128, 512)}
    display(figures.counts("Decode attention in one layer, with 8,192 tokens", kernels))

# %% [markdown]
# Compare the count with your prediction. The kernel moves **33.6 MB** with every tile size. Tiling
# can only remove repeated loads, and this kernel already loads each number of the KV cache once.
# Each number takes $b$ bytes, and is used in one multiplication and one addition for each of the
# $g$ queries. So the intensity is:
#
# $$I \approx \frac{2g}{b}$$
#
# That is **about 4 FLOPs per byte**, far below the ridge point. A larger batch does not help,
# because every request has its own KV cache. The L2 cache does not help, because nothing is loaded
# twice. To reduce the lower bound on this kernel's time, we must make the KV cache smaller, with
# fewer KV heads or with fewer bytes for each number.

# %% [markdown]
# ## Your kernels on the roofline
#
# This plot places four of your kernels, and standard attention, on the BF16 roofline of an H100. It
# uses the counted intensities. Your softmax has no point of its own, because we counted it in FP32.

# %% tags=["ungraded"]
if workbook.ready(
    "fused_swiglu", "tiled_matmul", "online_softmax", "flash_attention", "decode_attention"
):
    intensities = {
        "fused SwiGLU": count_fused_swiglu().intensity,
        "decode attention": count_decode_attention(MATRIX_TILE).intensity,
        "standard attention": count_standard_attention(TOKENS).intensity,
        "tiled matmul": count_tiled_matmul(BF16, MATRIX_TILE).intensity,
        "FlashAttention": count_flash_attention(TOKENS).intensity,
    }
    display(plot.roofline([(H100, BF16)], intensities, title="Your kernels, with no L2 cache"))

# %% [markdown]
# All five points are on the sloping part, where the bottleneck is memory bandwidth. On a real H100,
# the L2 cache moves the tiled matrix multiplication and FlashAttention past the ridge point,
# because their blocks load the same tiles. It cannot do that for SwiGLU or for decode attention.
#
# ### What the simulator leaves out
#
# The simulator counts the bytes that a kernel asks for. It does not predict a measured time,
# because it leaves out these effects. Lesson 11 explains the first three.
#
# - **Caches.** We count every load as HBM traffic, so a real kernel that repeats loads can be
#   faster than our bound.
# - **Coalescing.** We charge the same for a column as for a row. A real load down a column wastes
#   most of the bytes that it moves.
# - **Occupancy.** We assume that there are enough blocks and warps to hide the memory latency. Our
#   decode kernel has only 8 blocks for 132 SMs, so real decode kernels also split the KV cache
#   among blocks.
# - **The kinds of arithmetic.** We count `exp` as one FLOP, and time all FLOPs at the format's
#   peak. Only matrix products can run on the Tensor Cores.
# - **Rounding.** We compute in 64-bit floats. The number format decides only the bytes and the
#   peak.

# %% [markdown]
# ## The tiled kernel in Triton
#
# This section shows a solution to exercise 2, so finish that exercise before you read it.
#
# Your kernels are close to real Triton. The main difference is that a Triton kernel receives the
# address of each array, which is called a *pointer*, and the sizes as separate arguments. A matrix
# is stored one row after another, so the address of `x[row, column]` is
# `x + row * width + column`.
#
# | In this lab | In Triton |
# |:--|:--|
# | `def kernel(x, w, z, tile):` | Add `@triton.jit` above it, and the sizes as arguments |
# | `tile` is any whole number | `tile` is a power of two, and is fixed at compile time |
# | `tl.zeros((tile, tile))` | `tl.zeros((tile, tile), dtype=tl.float32)` |
# | `x[rows[:, None], inner[None, :]]` | `x + rows[:, None] * inner_size + inner[None, :]` |
# | `gpu.launch(kernel, grid, x, w, z, tile)` | `kernel[grid](x, w, z, ..., tile=tile)` |
#
# Here is exercise 2 in Triton. The annotation `tl.constexpr` tells the compiler that `tile` is a
# constant. The method `contiguous` makes sure that a matrix is stored one row after another. To run
# this code, you need PyTorch, Triton and a GPU. Put it in a separate file, because its `tl` would
# replace the `tl` of our simulator.
#
# ```python
# import torch
# import triton
# import triton.language as tl
#
#
# @triton.jit
# def matmul_kernel(x, w, z, height, width, inner_size, tile: tl.constexpr):
#     rows = tl.program_id(0) * tile + tl.arange(0, tile)
#     columns = tl.program_id(1) * tile + tl.arange(0, tile)
#
#     accumulator = tl.zeros((tile, tile), dtype=tl.float32)
#     for start in range(0, inner_size, tile):
#         inner = start + tl.arange(0, tile)
#         x_mask = (rows[:, None] < height) & (inner[None, :] < inner_size)
#         w_mask = (inner[:, None] < inner_size) & (columns[None, :] < width)
#         x_tile = tl.load(x + rows[:, None] * inner_size + inner[None, :], mask=x_mask, other=0.0)
#         w_tile = tl.load(w + inner[:, None] * width + columns[None, :], mask=w_mask, other=0.0)
#         accumulator += tl.dot(x_tile, w_tile)
#
#     z_mask = (rows[:, None] < height) & (columns[None, :] < width)
#     tl.store(z + rows[:, None] * width + columns[None, :], accumulator, mask=z_mask)
#
#
# def matmul(x, w, tile=64):
#     height, inner_size = x.shape
#     width = w.shape[1]
#     z = torch.empty((height, width), dtype=x.dtype, device=x.device)
#     grid = (triton.cdiv(height, tile), triton.cdiv(width, tile))
#     matmul_kernel[grid](x.contiguous(), w.contiguous(), z, height, width, inner_size, tile=tile)
#     return z
# ```
#
# We checked this code with the interpreter of Triton 3.9, and not on a GPU. Its results matched
# PyTorch's in FP32 and FP16, including for sizes that are not multiples of the tile. The
# interpreter runs a kernel on the CPU. To use it, set the environment variable `TRITON_INTERPRET=1`
# before you import Triton.

# %% [markdown]
# ## Summary
#
# The time of a memory-bound kernel is decided by the bytes that it moves, and the way in which we
# write the kernel decides those bytes. Fusion keeps intermediate results on the chip. Tiling uses
# each loaded value many times, until the tiles no longer fit. FlashAttention combines both with
# online softmax, so that the attention scores never reach HBM. These methods cannot reduce the
# traffic of a kernel that reads each input only once and stores no intermediate results, such as
# our attention for a decode step.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Triton | A language in which a kernel describes the work of one thread block on tiles |
# | Grid | All the thread blocks of one launch of a kernel |
# | Tile | A small piece of an array that a block holds in on-chip memory |
# | Mask | A condition that says which places a load or a store really uses |
# | Kernel fusion | Combining kernels, so that their intermediate results stay on the chip |
# | Accumulator | The tile that holds a sum while a kernel adds to it |
# | Softmax | The function that turns scores into positive weights that add up to 1 |
# | Online softmax | A way to find the maximum and the total of a softmax in one pass |
# | Causal mask | The rule that a token cannot see later tokens |
# | FlashAttention | Attention in one fused, tiled kernel, which never stores the scores |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Traffic of a tiled matrix multiplication | $M = 2 d^3 b / \tau + d^2 b$ |
# | Its on-chip bytes | $2 \tau^2 b + 4 \tau^2$ |
# | Correction in online softmax | $c = e^{m - m_\text{new}}$ |
# | Traffic of FlashAttention, for one head | $M = (S / \tau + 3) \, S \, d_\text{head} \, b$ |
# | Intensity of decode attention | $I \approx 2g / b$ |
#
# Here $d$ is the side of a matrix, $\tau$ is the side of a tile, $b$ is bytes per value, $m$ is the
# maximum so far, $S$ is the sequence length, $d_\text{head}$ is the head size, and $g$ is the
# number of query heads per KV head.
#
# ### Further reading
#
# - Milakov and Gimelshein, ["Online Normalizer Calculation for
#   Softmax"](https://arxiv.org/abs/1805.02867) (2018). This short paper introduced online softmax.
# - Dao et al., ["FlashAttention: Fast and Memory-Efficient Exact Attention with
#   IO-Awareness"](https://arxiv.org/abs/2205.14135) (2022). It also covers the backward pass. Our
#   order of loops, with one block for each tile of queries, is that of the later FlashAttention-2.
# - The [Triton tutorials](https://triton-lang.org/main/getting-started/tutorials/). They include a
#   fused softmax, a matrix multiplication that orders its blocks for the L2 cache, and attention.
#
# **Next:** [Lesson 12](../chapters/12_gpu_rooflines.py) applies the roofline model to the links
# between GPUs.

# %% [markdown] tags=["score"]
# ## Your score

# %%
workbook.score()
