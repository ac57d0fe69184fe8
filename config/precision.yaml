# Bounds on every tensor's values, and what would overflow or vanish in float16. State what the inputs can be, and
# perhaps a folder of samples to run, relative to this file:
#   - precision: {ranges: {image: "0:1"}, samples: test_data}
passes: [shape, precision]
