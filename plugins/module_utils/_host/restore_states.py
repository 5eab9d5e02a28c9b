"""The states of a member's restore. Both sides import them."""

# In their order. From SWAPPING on, it can only be finished or rolled back.
STAGED, STOPPING, SWAPPING, SWAPPED, SERVING, DONE = "staged", "stopping", "swapping", "swapped", "serving", "done"
UNDOING, SWAPPED_BACK, UNDONE = "undoing", "swapped back", "undone"
# Where the data is in each: as it was, the restored one, or the former one again.
UNTOUCHED, IN_PLACE, TAKEN_BACK = (STAGED, STOPPING), (SWAPPED, SERVING, DONE), (SWAPPED_BACK, UNDONE)
