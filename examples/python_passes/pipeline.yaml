plugins: [depth.py]
passes: [shape, depth]
