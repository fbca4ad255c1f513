// Text that points into no heap, and so can outlive a rewind.
#pragma once

#include <array>
#include <string_view>

namespace velocity {

template <std::size_t Capacity>
class BoundedText {
 public:
  BoundedText& operator+=(std::string_view more) {
    const std::size_t copied = more.copy(bytes_.data() + size_, Capacity - size_);
    size_ += copied;
    is_whole_ = is_whole_ && copied == more.size();
    return *this;
  }
  BoundedText& operator+=(char more) { return *this += {&more, 1}; }
  BoundedText& operator=(std::string_view text) {
    size_ = 0;
    is_whole_ = true;
    return *this += text;
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }
  // False once something did not fit.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  std::size_t size_ = 0;
  bool is_whole_ = true;
  std::array<char, Capacity> bytes_;
};

}  // namespace velocity
