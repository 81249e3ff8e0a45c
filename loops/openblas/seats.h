// Limits how many threads are inside OpenBLAS at once.
//
// Each such thread needs a buffer, which OpenBLAS maps when it has none free, and then keeps. If
// the mapping fails, OpenBLAS tries again for ever. So a thread may enter only if its buffer is
// known to exist, or if there is ample room for it.
#pragma once

namespace nd4j::openblas {

class Seats {
 public:
  /// Takes from 1 to `wanted` seats, and waits if none is free. Refuses if there is no room for
  /// the first buffer.
  explicit Seats(int wanted);
  ~Seats();
  Seats(const Seats&) = delete;
  Seats& operator=(const Seats&) = delete;

  int count() const { return count_; }

 private:
  int count_ = 0;
};

}  // namespace nd4j::openblas
