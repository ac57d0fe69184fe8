// Pooling, depthwise convolution and Winograd's transforms, with the channels along the vectors.

#include "cpu/simd/vector.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

template <Stencil::Kind Kind, int Pixels> void stencil_pixels(const Stencil& job, int64_t first) {
  const float* image = job.image + first * job.image_step;
  for_each_vector(job.channels, [&](int64_t channel, auto part) {
    // The largest starts as NaN, which any number replaces.
    const Floats start = Kind == Stencil::Kind::Largest ? splat(__builtin_nanf("")) : Floats{};
    Floats sums[Pixels];
    for (Floats& sum : sums) sum = start;
    for (int64_t tap = 0; tap < job.tap_count; ++tap) {
      const Floats weight = Kind == Stencil::Kind::Weighted ? part.load(job.weights[tap] + channel) : splat(1);
      for (int pixel = 0; pixel < Pixels; ++pixel) {
        const Floats x = part.load(image + pixel * job.image_step + job.taps[tap] + channel);
        Floats& sum = sums[pixel];
        if constexpr (Kind == Stencil::Kind::Largest) {
          sum = x == x ? at_least(x, sum) : sum;  // NOLINT(misc-redundant-expression): a test for NaN
        } else {
          sum += x * weight;
        }
      }
    }
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      const int64_t at = (first + pixel) * job.result_step + channel;
      if constexpr (Kind == Stencil::Kind::Sum) sums[pixel] /= job.divisor;
      if constexpr (Kind == Stencil::Kind::Weighted) sums[pixel] = finished(sums[pixel], job.finish, channel, at, part);
      part.store(job.result + at, sums[pixel]);
    }
  });
}

template <Stencil::Kind Kind> void stencil_of_kind(const Stencil job) {  // a copy, which no store can change
  constexpr int together = 4;
  int64_t pixel = 0;
  for (; pixel + together <= job.pixels; pixel += together) stencil_pixels<Kind, together>(job, pixel);
  for (; pixel < job.pixels; ++pixel) stencil_pixels<Kind, 1>(job, pixel);
}

void run_stencil(const Stencil& job) {
  switch (job.kind) {
    case Stencil::Kind::Largest: return stencil_of_kind<Stencil::Kind::Largest>(job);
    case Stencil::Kind::Sum: return stencil_of_kind<Stencil::Kind::Sum>(job);
    case Stencil::Kind::Weighted: return stencil_of_kind<Stencil::Kind::Weighted>(job);
  }
}

// F(4x4, 3x3) evaluates polynomials at 0, 1, -1, 2, -2 and infinity. These are its three matrices along one axis.

void filter_line(const Floats (&g)[3], Floats (&u)[6]) {
  const Floats ends = (g[0] + g[2]) * (-1.0F / 6);
  const Floats weighted = g[0] * (1.0F / 24) + g[2] * (1.0F / 6);
  u[0] = g[0] * 0.25F;
  u[1] = ends - g[1] * (1.0F / 6);
  u[2] = ends + g[1] * (1.0F / 6);
  u[3] = weighted + g[1] * (1.0F / 12);
  u[4] = weighted - g[1] * (1.0F / 12);
  u[5] = g[2];
}

void input_line(const Floats (&d)[6], Floats (&v)[6]) {
  const Floats even = d[4] - 4 * d[2];
  const Floats odd = d[3] - 4 * d[1];
  v[0] = 4 * d[0] - 5 * d[2] + d[4];
  v[1] = even + odd;
  v[2] = even - odd;
  v[3] = (d[4] - d[2]) + 2 * (d[3] - d[1]);
  v[4] = (d[4] - d[2]) - 2 * (d[3] - d[1]);
  v[5] = 4 * d[1] - 5 * d[3] + d[5];
}

void output_line(const Floats (&m)[6], Floats (&y)[4]) {
  y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
  y[1] = (m[1] - m[2]) + 2 * (m[3] - m[4]);
  y[2] = (m[1] + m[2]) + 4 * (m[3] + m[4]);
  y[3] = (m[1] - m[2]) + 8 * (m[3] - m[4]) + m[5];
}

/// Applies `Line` down the columns of a square and then along its rows. Elements are numbered row by row.
template <int From, int To, auto Line, class Read, class Write>
[[gnu::always_inline]] inline void transform_square(Read read, Write write) {
  Floats half[To][From];
  Floats given[From];
  Floats made[To];
  for (int column = 0; column < From; ++column) {
    for (int row = 0; row < From; ++row) given[row] = read(row * From + column);
    Line(given, made);
    for (int row = 0; row < To; ++row) half[row][column] = made[row];
  }
  for (int row = 0; row < To; ++row) {
    Line(half[row], made);
    for (int column = 0; column < To; ++column) write(row * To + column, made[column]);
  }
}

/// One body for whole and partial vectors keeps these long transforms from being compiled twice.
template <class Body> void for_each_part(int64_t count, Body body) {
  for (int64_t index = 0; index < count; index += lanes) body(index, Part(lesser(lanes, count - index)));
}

void winograd_filter(const float* taps, int64_t tap_stride, int64_t count, float* points, int64_t stride) {
  for_each_part(count, [&](int64_t at, Part part) {
    transform_square<3, 6, filter_line>([&](int64_t tap) { return part.load(taps + tap * tap_stride + at); },
                                        [&](int64_t point, Floats u) { part.store(points + point * stride + at, u); });
  });
}

void winograd_input(const float* const* pixels, int64_t count, float* points, int64_t stride) {
  for_each_part(count, [&](int64_t at, Part part) {
    transform_square<6, 6, input_line>([&](int64_t pixel) { return part.load(pixels[pixel] + at); },
                                       [&](int64_t point, Floats v) { part.store(points + point * stride + at, v); });
  });
}

void winograd_output(const float* points, int64_t stride, int64_t count, float* result, const int64_t* offsets,
                     const Finish& given) {
  const Finish finish = given;
  for_each_part(count, [&](int64_t at, Part part) {
    transform_square<6, 4, output_line>([&](int64_t point) { return part.load(points + point * stride + at); },
                                        [&](int64_t pixel, Floats y) {
                                          const int64_t offset = offsets[pixel];
                                          if (offset >= 0)
                                            part.store(result + offset + at,
                                                       finished(y, finish, at, offset + at, part));
                                        });
  });
}

/// The matrices of F(4, 4), by Lagrange's interpolation at these roots and at infinity.
struct LineMatrices {
  static constexpr double roots[line_points - 1] = {0, 1, -1, 2, -2, 0.5};

  constexpr LineMatrices() {
    constexpr int last = line_points - 1;
    for (int point = 0; point <= last; ++point) {
      double product[line_points] = {1};  // of x - root over the other roots, from the lowest power on
      double divisor = 1;
      for (int other = 0; other < last; ++other) {
        if (other == point) continue;
        for (int power = last; power >= 0; --power)
          product[power] = (power > 0 ? product[power - 1] : 0) - roots[other] * product[power];
        if (point < last) divisor *= roots[point] - roots[other];
      }
      for (int power = 0; power <= last; ++power) input[point][power] = static_cast<float>(product[power]);
      double raised = 1;
      for (int power = 0; power < winograd_step; ++power) {
        output[power][point] = static_cast<float>(point < last ? raised : power == winograd_step - 1 ? 1 : 0);
        filter[point][power] = static_cast<float>(output[power][point] / divisor);
        if (point < last) raised *= roots[point];
      }
    }
  }

  float filter[line_points][winograd_step] = {};
  float input[line_points][line_points] = {};
  float output[winograd_step][line_points] = {};
};
constexpr LineMatrices line_matrices;

template <int To, int From, class Read, class Write>
[[gnu::always_inline]] inline void transform_line(const float (&matrix)[To][From], Read read, Write write) {
  Floats given[From];
#pragma GCC unroll 8
  for (int from = 0; from < From; ++from) given[from] = read(from);
#pragma GCC unroll 8
  for (int to = 0; to < To; ++to) {
    Floats sum = -Floats{};  // to which adding costs nothing
#pragma GCC unroll 8
    for (int from = 0; from < From; ++from) {
      if (matrix[to][from] != 0) sum += matrix[to][from] * given[from];
    }
    write(to, sum);
  }
}

void line_filter(const float* taps, int64_t tap_count, int64_t count, float* points, int64_t stride) {
  for_each_vector(count, [&](int64_t at, auto part) {
    transform_line(
        line_matrices.filter,
        [&](int64_t tap) { return tap < tap_count ? part.load(taps + tap * count + at) : Floats{}; },
        [&](int64_t point, Floats u) { part.store(points + point * stride + at, u); });
  });
}

void line_input(const float* const* pixels, int64_t count, float* points, int64_t stride) {
  for_each_vector(count, [&](int64_t at, auto part) {
    transform_line(
        line_matrices.input, [&](int64_t pixel) { return part.load(pixels[pixel] + at); },
        [&](int64_t point, Floats v) { part.store(points + point * stride + at, v); });
  });
}

void line_output(const float* points, int64_t stride, int64_t count, float* result, const int64_t* offsets,
                 const Finish& given) {
  const Finish finish = given;
  for_each_vector(count, [&](int64_t at, auto part) {
    transform_line(
        line_matrices.output, [&](int64_t point) { return part.load(points + point * stride + at); },
        [&](int64_t pixel, Floats y) {
          const int64_t offset = offsets[pixel];
          if (offset >= 0) part.store(result + offset + at, finished(y, finish, at, offset + at, part));
        });
  });
}

}  // namespace

void add_windows(Kernels& kernels) {
  kernels.stencil = run_stencil;
  kernels.winograd_filter = winograd_filter;
  kernels.winograd_input = winograd_input;
  kernels.winograd_output = winograd_output;
  kernels.line_filter = line_filter;
  kernels.line_input = line_input;
  kernels.line_output = line_output;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
