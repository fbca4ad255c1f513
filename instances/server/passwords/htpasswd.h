// The users of an htpasswd file, and their hashes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace velocity {

class Htpasswd {
 public:
  // As under Apache, a user's first line counts, and one that starts with # is a comment.
  explicit Htpasswd(std::string text);
  Htpasswd(const Htpasswd&) = delete;
  Htpasswd& operator=(const Htpasswd&) = delete;

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::size_t users() const { return hashes_.size(); }
  // It may be in any format.
  [[nodiscard]] std::optional<std::string_view> hash_of(std::string_view user) const;
  // The first usable hash, or "". Trying that for an unknown name takes as long as for a known one.
  [[nodiscard]] std::string_view decoy() const { return decoy_; }

 private:
  std::string text_;
  std::unordered_map<std::string_view, std::string_view> hashes_;
  std::string_view decoy_;
};

}  // namespace velocity
