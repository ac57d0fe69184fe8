# The five analyses and the memory plan. Give each input dimension a size or an upper limit, here or with --dim:
# dims: {batch: 1, seq: "1:512"}
passes: [shape, shape_tag, constant, release, inplace, memory]
