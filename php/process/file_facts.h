// What a worker has learned about paths, for a limited time: a hash table in a mapping of its own,
// with no pointers in it. When it is full it starts again. It knows nothing of PHP.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/units.h"
#include "php/process/private_mapping.h"

namespace velocity {

class FileFacts {
 public:
  static constexpr std::size_t kFactsMax = 4096;
  static constexpr std::size_t kPathBytesMax = 256;

  enum class Question : std::uint8_t { kStat, kLinkStat, kExists, kReadable, kWritable, kRunnable };

  struct Answer {
    bool yes = false;
    struct stat status {};  // For the first two questions.
  };

  // With a lifetime of zero it maps nothing, and must not be asked.
  static Result<FileFacts> make(Duration lifetime);

  // Calls `ask` for an Answer unless a fresh one is kept.
  template <class Asker>
  Answer answer(Question question, std::string_view path, Asker ask) {
    if (path.size() > kPathBytesMax) return ask();
    Fact& fact = find_or_add(question, path);
    if (const Time now = Clock::now(); now >= fact.expires_at) {
      fact.answer = ask();
      fact.expires_at = now + lifetime_;
    }
    return fact.answer;
  }

  void forget();

 private:
  struct Fact {
    Time expires_at;
    Answer answer;
    Question question;
    std::uint16_t path_bytes;
    std::array<char, kPathBytesMax> path;
  };

  // The facts lie in the order of their making, so that a few of them touch few pages.
  struct Table {
    std::array<std::uint16_t, 2 * kFactsMax> slots;  // A fact's index plus one, or 0.
    std::array<Fact, kFactsMax> facts;
  };

  FileFacts(PrivateMapping memory, Duration lifetime)
      : memory_{std::move(memory)}, lifetime_{lifetime} {}

  [[nodiscard]] Table& table() const { return *reinterpret_cast<Table*>(memory_.data()); }
  Fact& find_or_add(Question question, std::string_view path);

  PrivateMapping memory_;
  Duration lifetime_;
  std::uint16_t count_ = 0;
};

}  // namespace velocity
