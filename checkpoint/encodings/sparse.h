// Checking a sparse matrix, for the formats that hold one.
#pragma once

#include "checkpoint/encodings/repeats.h"
#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// Reads the indexes, and refuses damaged ones. Unless entries are repeated, or too many to tell,
/// the matrix's zeros are its elements less its stored nonzeros.
Entries checkEntries(const Tensor& matrix);

/// The vectors of a matrix of coordinates, whose axis `axis` numbers the tensor's axes. Throws
/// Unfit.
std::vector<Tensor> indexVectors(const Tensor& coordinates, int axis);

/// Keeps a small file from standing for more elements than can be read in a moment, as a broadcast
/// view or a sparse matrix could.
class Allowance {
 public:
  explicit Allowance(uint64_t fileBytes) { add(fileBytes); }

  void add(uint64_t fileBytes) { left_ += 256 * fileBytes; }

  /// Whether there is room for so many more bytes.
  bool take(uint64_t bytes) {
    if (bytes > left_) return false;
    left_ -= bytes;
    return true;
  }

 private:
  uint64_t left_ = uint64_t{1} << 28;
};

/// The matrix with as many figures as the allowance and the order of its entries permit. Throws
/// Unfit if it cannot be counted.
Tensor countable(Tensor matrix, Allowance& allowance);

}  // namespace nd4j::checkpoint
