// Names topics: "*" for all, a URI template (RFC 6570), or any other text for itself alone.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace velocity::mercure {

class TopicSelector {
 public:
  explicit TopicSelector(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool is_exact() const { return prefix_bytes_ == text_.size(); }
  // What all of its topics start with.
  [[nodiscard]] std::string_view prefix() const {
    return std::string_view{text_}.substr(0, prefix_bytes_);
  }
  // What a match takes: a pass over the topic for each part in braces, with no backtracking. Each
  // 64 bytes from the first brace on count as one more.
  [[nodiscard]] std::size_t cost() const;

  [[nodiscard]] bool matches(std::string_view topic) const;

 private:
  std::string text_;
  std::size_t prefix_bytes_;
};

bool any_matches(std::span<const TopicSelector> selectors, std::string_view topic);

}  // namespace velocity::mercure
