#include "core/base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>

namespace velocity {
namespace {

// PHP's own limit, a tenth of PCRE2's: a search holds up its instance's loop.
constexpr std::uint32_t kBacktracksMax = 1'000'000;
// PCRE2's 32 KB would end a repeated group on a path of a thousand bytes.
constexpr std::size_t kJitStackBytesMax = 1 << 20;

// Made once, and kept until the process ends.
pcre2_match_context* search_limits() {
  static pcre2_match_context* const kContext = [] {
    pcre2_match_context* context = pcre2_match_context_create(nullptr);
    pcre2_set_match_limit(context, kBacktracksMax);
    pcre2_jit_stack_assign(context, nullptr,
                           pcre2_jit_stack_create(kJitStackBytesMax, kJitStackBytesMax, nullptr));
    return context;
  }();
  return kContext;
}

}  // namespace

struct Pattern::Compiled {
  explicit Compiled(pcre2_code* compiled)
      : code{compiled, &pcre2_code_free},
        match{pcre2_match_data_create_from_pattern(compiled, nullptr), &pcre2_match_data_free} {}

  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code;
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match;
};

Result<Pattern> Pattern::compile(std::string text) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  // A decoded path may hold line breaks, which must not end a match early.
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                   PCRE2_DOLLAR_ENDONLY | PCRE2_DOTALL, &error, &offset, nullptr);
  if (code == nullptr) {
    std::array<char, 256> message{};
    pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
    return fail("{} at offset {}", message.data(), offset);
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  Pattern pattern;
  pattern.text_ = std::move(text);
  pattern.compiled_ = std::make_shared<Compiled>(code);
  return pattern;
}

Pattern::Outcome Pattern::search(std::string_view subject) const {
  const int result =
      pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()),
                  subject.size(), 0, 0, compiled_->match.get(), search_limits());
  if (result == PCRE2_ERROR_NOMATCH) return Outcome::kNotFound;
  return result < 0 ? Outcome::kGaveUp : Outcome::kFound;
}

Pattern::Outcome Pattern::search(std::string_view subject, Groups& groups) const {
  const Outcome outcome = search(subject);
  if (outcome != Outcome::kFound) return outcome;
  groups = {};
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(compiled_->match.get());
  for (std::size_t i = 0; i < std::min(groups.size(), group_count() + 1); ++i) {
    const PCRE2_SIZE start = bounds[2 * i];
    if (start != PCRE2_UNSET) groups[i] = subject.substr(start, bounds[2 * i + 1] - start);
  }
  return outcome;
}

Pattern::Groups Pattern::groups_in(std::string_view subject) const {
  Groups groups;
  return search(subject, groups) == Outcome::kFound ? groups : Groups{};
}

std::size_t Pattern::compiled_bytes() const {
  std::size_t code = 0;
  std::size_t machine_code = 0;
  pcre2_pattern_info(compiled_->code.get(), PCRE2_INFO_SIZE, &code);
  pcre2_pattern_info(compiled_->code.get(), PCRE2_INFO_JITSIZE, &machine_code);
  return code + machine_code;
}

std::size_t Pattern::group_count() const {
  return pcre2_get_ovector_count(compiled_->match.get()) - 1;
}

}  // namespace velocity
