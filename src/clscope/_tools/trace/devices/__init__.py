"""Records a real driver's device as a profile, for `clscope device --save` and for captures."""
