domain: com.example
name: CausalPool
attributes: {reach: int}
inputs: {x: "T[n, c, length]", scale: "T[c]"}
outputs: {y: "T[n, c, length]"}
depends:
  y[row, channel, t]: x[row, channel, t - reach .. t], scale[channel]
