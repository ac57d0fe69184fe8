import os

# Otherwise PoCL compiles each kernel a second time, for the size of its work-groups.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
