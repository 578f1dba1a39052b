"""From a user's table and target to the arrays that the kernels take."""
