// N:M pruning, in one read. An element is kept if enough of its group rank below it. Adjacent
// groups of four, which sparse hardware takes, are ranked in registers, 16 bytes at a time. Any
// others go through shared memory, an element to a thread.
#pragma once

#include "loops/cuda/keys.cuh"

namespace nd4j::cuda {

/// A bit for each lane that is not among the `pruned` smallest of its four.
template <int W>
__device__ uint32_t largestOfFours(const Vector& scores, const KeyRule& rule, int pruned) {
  uint32_t bits = 0;
#pragma unroll
  for (int first = 0; first < kLanes<W>; first += 4) {
    Key<W> keys[4];
    int ranks[4] = {};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      keys[j] = keyOf<W>(scores, first + j, rule);
#pragma unroll
      for (int i = 0; i < j; ++i) {
        const int isInOrder = keys[i] <= keys[j];
        ranks[j] += isInOrder;
        ranks[i] += 1 - isInOrder;
      }
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) bits |= uint32_t{ranks[j] >= pruned} << (first + j);
  }
  return bits;
}

/// All three arrays are `vectors` adjacent, aligned vectors of elements of W bytes.
template <int W>
NDOPS_KERNEL pruneFours(Operands arrays, int64_t vectors, int pruned) {
  const bool ranksItself = arrays.score == arrays.x;
#pragma unroll 1
  for (int64_t first = int64_t{blockIdx.x} * kBatch * kThreads + threadIdx.x; first < vectors;
       first += kBatch * gridThreads()) {
    Vector values[kBatch] = {};
    Vector scores[kBatch] = {};
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const int64_t i = first + b * kThreads;
      if (i < vectors) values[b] = load(arrays.x + i * kVectorBytes);
      if (i < vectors && !ranksItself) scores[b] = load(arrays.score + i * kVectorBytes);
    }
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const int64_t i = first + b * kThreads;
      if (ranksItself) scores[b] = values[b];
      const uint32_t bits = largestOfFours<W>(scores[b], arrays.rule, pruned);
      if (i < vectors) store(arrays.out + i * kVectorBytes, keepLanes<W>(values[b], bits));
    }
  }
}

struct Member {
  int group;  ///< Among those of a step.
  int index;  ///< In its group.
};

/// The groups that a block takes in one step, as slots for their keys. Neighbouring slots are
/// members of one group, or else one member of neighbouring groups: whichever is closer in memory.
struct Slots {
  static constexpr int kRoom = kBatch * kThreads;

  Slots(int length, bool byGroup)
      : m(length),
        groups(static_cast<int>(least(kRoom / m, kThreads))),
        apart(byGroup ? 1 : groups),
        inner(byGroup ? m : groups) {}

  __device__ Member at(int slot) const {
    const int outer = inner.quotient(slot);
    const int within = inner.remainder(slot);
    return {apart == 1 ? outer : within, apart == 1 ? within : outer};
  }

  int m;
  int groups;
  int apart;  ///< From one member's slot to the next's.
  Divider inner;
};

/// `groups` gives each group's first element. All of a group's scores are read before any of it is
/// written, so the output may be the score.
NDOPS_KERNEL pruneAnyGroups(Operands arrays, NDOPS_IN_PLACE Indexer<3> groups, Axis<3> members,
                            Slots slots, int pruned) {
  __shared__ int64_t starts[3][kThreads];
  __shared__ uint64_t keys[Slots::kRoom];
  const auto offsetOf = [&](Member member, int array) {
    return starts[array][member.group] + member.index * members.strides[array];
  };
  for (int64_t first = int64_t{blockIdx.x} * slots.groups; first < groups.size();
       first += int64_t{gridDim.x} * slots.groups) {
    const auto count = static_cast<int>(least(groups.size() - first, slots.groups));
    const auto isThere = [&](Member member) {
      return member.group < count && member.index < slots.m;
    };
    const Place<3> place = groups.at(first + least(threadIdx.x, count - 1));
#pragma unroll
    for (int a = 0; a < 3; ++a) starts[a][threadIdx.x] = place.offsets[a];
    __syncthreads();

    uint64_t scores[kBatch] = {};
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const Member member = slots.at(b * kThreads + threadIdx.x);
      if (isThere(member))
        scores[b] = loadElement(arrays.score + offsetOf(member, 0), arrays.rule.width);
    }
#pragma unroll
    for (int b = 0; b < kBatch; ++b)
      keys[b * kThreads + threadIdx.x] = arrays.rule.keyOf(scores[b]);
    __syncthreads();

#pragma unroll 1
    for (int slot = threadIdx.x; slot < Slots::kRoom; slot += kThreads) {
      const Member member = slots.at(slot);
      if (!isThere(member)) continue;
      int rank = 0;
#pragma unroll 1
      for (int j = 0; j < slots.m; ++j) {
        rank += keys[slot + (j - member.index) * slots.apart] < keys[slot] + (j < member.index);
      }
      arrays.keep(offsetOf(member, 1), offsetOf(member, 2), rank >= pruned);
    }
    __syncthreads();
  }
}

inline bool suitsFours(const PruningArrays& arrays, const Operands& operands,
                       const Axis<3>& members) {
  const int width = operands.width;
  return members.length == 4 && members.strides[2] == width && width <= 4 &&
         operands.rule.width == width && arrays.x.isContiguous() && arrays.score.isContiguous() &&
         arrays.x.lengthOf() * width % kVectorBytes == 0 &&
         (misalignment(operands.score) | misalignment(operands.x) | misalignment(operands.out)) ==
             0;
}

inline void pruneGroups(const Stream& stream, const PruningArrays& arrays, int axis, int n, int m) {
  const AlignedOperands aligned(stream, arrays);
  const Operands& operands = aligned.get();
  const Runs runs(arrays, axis, m);
  if (suitsFours(arrays, operands, runs.members)) {
    const int64_t vectors = arrays.x.lengthOf() * operands.width / kVectorBytes;
    const auto kernel =
        operands.width == 1 ? pruneFours<1> : (operands.width == 2 ? pruneFours<2> : pruneFours<4>);
    return launch(stream, blocksFor(stream, ceilDiv(vectors, kBatch)), kernel, operands, vectors,
                  m - n);
  }
  const Indexer<3> groups(merged(runs.firsts));
  const Slots slots(m, coarseness(runs.members.strides[2]) <= coarseness(groups.step(2)));
  launch(stream, blocksFor(stream, ceilDiv(groups.size(), slots.groups) * kThreads), pruneAnyGroups,
         operands, groups, runs.members, slots, m - n);
}

}  // namespace nd4j::cuda
