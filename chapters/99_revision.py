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
# # Revision
#
# *A drill takes about ten minutes. Do one after each lesson, and again on the following days.*
#
# You remember an idea better if you try to recall it than if you read it again. You remember it
# longer if you recall it on several days, with growing gaps between them. This method is called
# *spaced repetition*, and this page keeps the schedule for you.

# %%
# Set-up: run this cell first.
from mlinfra.course.revision import drill, missed, self_checks

# %% [markdown]
# ## The ten-minute drill
#
# A drill has up to eight questions. Most are short calculations, whose numbers change every time.
# The others are guesses and questions that you got wrong in a lesson. The topics are mixed, so you
# must first decide which formula you need, as you would in an exam or at work.
#
# Have a calculator ready, or type the arithmetic itself in the box, such as `2 * 70 / 3.35`. Try
# each question from memory before you open the [formula sheet](../docs/formulas.md).
#
# Only your first try counts for the schedule. An idea that you get wrong comes back tomorrow. After
# each correct answer, the gap grows: to 3 days, and then 7, 16, 35 and 80 days. Nothing is graded.

# %%
drill()

# %% [markdown]
# ## Everything that you missed
#
# The drill asks only a few of your misses at a time. The next cell lists all the guesses that were
# far from the true value. It also lists the questions that you got wrong, or whose answer you
# looked up. Choose a lesson from the menu.
#
# This time, write down the formula and compute the answer, instead of guessing. If you get an item
# right on the first try, it will be gone from the list when you next run the cell.

# %%
missed()

# %% [markdown]
# ## All the questions of the book and the articles
#
# The next cell has every question from the chapter "Compute Infrastructure", in its original order.
# It also has the questions from the articles that lessons 11 to 13 follow. Choose a section from
# the menu. Some answers contain the results that the lessons ask you to guess, so choose only
# sections that you have finished. The [index](../docs/book-index.md) leads from each question to
# the part of a lesson that teaches it.

# %%
self_checks()

# %% [markdown]
# [Start here](00_start_here.py) has the map of the course, and a plot of how close your guesses
# have been.
