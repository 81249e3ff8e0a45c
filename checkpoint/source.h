// Where a tensor's bytes are. It is a description, which can be sent to another machine.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "checkpoint/refusal.h"
#include "checkpoint/storage.h"

namespace nd4j::checkpoint {

/// The deepest nesting that any header may have.
constexpr int kMaxNesting = 64;

/// A file inside a zip archive.
struct Member {
  std::string name;
  uint64_t start = 0;  ///< Of its bytes in the archive.
  uint64_t packedSize = 0;
  bool isDeflated = false;
  std::optional<uint32_t> checksum{};  ///< Absent if it is not to be checked.
  uint64_t checkAt = 0;  ///< A Reader that inflates this far goes on to the end, for the checksum.
};

/// The CRC-32 of the pieces of a stored member that have been read, each weighted by its distance
/// from the member's end. CRC-32 is linear, so pieces may come in any order and from any thread.
struct Checksum {
  uint32_t sum = 0;
  uint64_t bytes = 0;
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;

  void merge(const Checksum& other);
};

/// By Member::start.
using Checksums = std::map<uint64_t, Checksum>;

inline void merge(Checksums& to, const Checksums& from) {
  for (const auto& [start, checksum] : from) to[start].merge(checksum);
}

/// A file, a member of one, or an array in memory.
struct Source {
  std::shared_ptr<Storage> storage;
  File file;
  uint64_t size = 0;
  std::optional<Member> member{};
  std::shared_ptr<const NDArray> array{};

  /// Any thread may call it. The source must outlive the Reader, and so must `checksums`, which get
  /// what is read of a stored member.
  Reader open(Checksums* checksums = nullptr) const;

  Device device() const { return array ? array->device() : Device{}; }

  /// Whether a Reader pays for the bytes that it skips, and starts over to go back.
  bool isSequential() const { return member && member->isDeflated; }

  std::string read(uint64_t offset, size_t bytes) const;

  /// Refuses a stored member that fails its checksum. It reads what `checksums` do not cover.
  void verify(const Checksums& checksums) const;
};

using SharedSource = std::shared_ptr<const Source>;

/// Refuses a file that is not a regular one.
SharedSource sourceOf(const std::shared_ptr<Storage>& storage, File file);

template <class... Pieces>
[[noreturn]] void refuse(const Source& source, const Pieces&... cause) {
  throw Refusal(source.file.path, text(cause...));
}

/// Refuses a source of fewer than `bytes` bytes.
void requireSize(const Source& source, uint64_t bytes);

/// Refuses a file that is no longer as it was when it was looked at.
void requireUnchanged(Storage& storage, const File& file);

}  // namespace nd4j::checkpoint
