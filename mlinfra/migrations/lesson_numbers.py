"""The lessons that release 0.2.0 numbered 16 to 21, before they took their places in the order."""

RENAMED_NOTEBOOKS = {
    "16_transformer": "02b_transformer",
    "17_lab_serve": "03b_lab_serve",
    "18_lab_shrink": "04b_lab_shrink",
    "19_lab_train": "05c_lab_train",
    "20_lab_failures": "07b_lab_failures",
    "21_one_gpu": "08c_one_gpu",
}
"""The present name of each notebook, by its old name."""

OLD_NUMBERS = {old.partition("_")[2]: old.partition("_")[0] for old in RENAMED_NOTEBOOKS}
"""The old number of each lesson, by its name. These numbers are never given to another lesson."""
