#include "core/base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

namespace velocity {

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

bool Pattern::is_found_in(std::string_view subject) const {
  return pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()),
                     subject.size(), 0, 0, compiled_->match.get(), nullptr) > 0;
}

}  // namespace velocity
