#include "php/slow_log/backtrace.h"

#include "php/slow_log/safe_reader.h"
#include "php/zend/api.h"
// After PHP's main header.
#include <zend_generators.h>

namespace velocity {
namespace {

constexpr unsigned kFramesShownMax = 32;
constexpr unsigned kFramesVisitedMax = 4 * kFramesShownMax;
constexpr std::size_t kNameBytesMax = 200;
constexpr std::string_view kMoreFrames = " < ...";

class StackWalk {
 public:
  explicit StackWalk(LogLine& line) : line_{line} {}

  Innermost run() {
    zend_execute_data* address = nullptr;
    if (!memory_.read(&EG(current_execute_data), address)) return innermost_;
    zend_execute_data frame;
    for (unsigned visited = 0; !is_full_ && memory_.read(address, frame); ++visited) {
      frame.func != nullptr ? add_frame(frame) : add_delegating_generators(frame);
      address = frame.prev_execute_data;
      if (visited == kFramesVisitedMax) is_full_ = true;
    }
    if (is_full_) line_.add(kMoreFrames);
    return innermost_;
  }

 private:
  void add_frame(const zend_execute_data& frame) {
    zend_function function;
    if (is_full_ || !read_function(frame.func, function)) return;
    const bool is_user_code = ZEND_USER_CODE(function.type);
    // Such as the bottom of a Fiber's stack.
    if (!is_user_code && function.common.function_name == nullptr) return;

    const std::size_t bytes_before = line_.text().size();
    line_.add_text(shown_ == 0 ? ": " : " < ");
    add_function_name(function);
    if (is_user_code) add_place(function.op_array, frame.opline);
    if (shown_ == 0) innermost_ = is_user_code ? Innermost::kUserCode : Innermost::kBuiltIn;
    is_full_ = ++shown_ > kFramesShownMax || line_.room() < kMoreFrames.size();
    if (is_full_) line_.shorten_to(bytes_before);
  }

  // One empty frame stands for all the generators that wait in `yield from`. It names the
  // outermost, and each names the next. The last is the running one, which has a frame of its own.
  void add_delegating_generators(const zend_execute_data& placeholder) {
    if (Z_TYPE(placeholder.This) != IS_OBJECT) return;
    std::array<const zend_execute_data*, kFramesShownMax> frames{};
    std::size_t count = 0;
    const auto* address = reinterpret_cast<const zend_generator*>(Z_OBJ(placeholder.This));
    zend_generator generator;
    while (memory_.read(address, generator) && generator.node.parent != nullptr) {
      if (count == kFramesVisitedMax) return;
      frames[count++ % frames.size()] = generator.execute_data;
      address = generator.node.parent;
    }
    for (zend_execute_data frame; count > 0 && !is_full_;) {
      if (memory_.read(frames[--count % frames.size()], frame)) add_frame(frame);
    }
  }

  // A built-in function's record is the shorter one.
  bool read_function(const zend_function* address, zend_function& function) const {
    return memory_.copy(address, &function, sizeof function.common) &&
           (!ZEND_USER_CODE(function.type) || memory_.read(&address->op_array, function.op_array));
  }

  void add_function_name(const zend_function& function) {
    if (function.common.function_name == nullptr) return line_.add_text("{main}");
    zend_string* class_name = nullptr;
    if (function.common.scope != nullptr &&
        memory_.read(&function.common.scope->name, class_name)) {
      add_name(class_name, Keep::kStart);
      line_.add_text("::");
    }
    add_name(function.common.function_name, Keep::kStart);
    line_.add_text("()");
  }

  void add_place(const zend_op_array& code, const zend_op* operation) {
    std::uint32_t number = code.line_start;
    if (operation >= code.opcodes && operation < code.opcodes + code.last) {
      static_cast<void>(memory_.read(&operation->lineno, number));
    }
    line_.add_text(" ");
    add_name(code.filename, Keep::kEnd);
    line_.add(":{}", number);
  }

  enum class Keep { kStart, kEnd };

  void add_name(const zend_string* name, Keep keep) {
    std::size_t length = 0;
    if (name == nullptr || !memory_.read(&ZSTR_LEN(name), length)) return line_.add_text("?");
    std::array<char, kNameBytesMax> buffer;
    const std::size_t bytes = std::min(length, buffer.size());
    const std::size_t skipped = keep == Keep::kEnd ? length - bytes : 0;
    if (!memory_.copy(ZSTR_VAL(name) + skipped, buffer.data(), bytes)) return line_.add_text("?");
    if (skipped > 0) line_.add_text("...");
    // An anonymous class's name goes on after a NUL.
    const std::string_view text{buffer.data(), bytes};
    line_.add_text(text.substr(0, text.find('\0')));
  }

  LogLine& line_;
  SafeReader memory_;
  Innermost innermost_ = Innermost::kNothing;
  unsigned shown_ = 0;
  bool is_full_ = false;
};

}  // namespace

Innermost add_backtrace(LogLine& line) { return StackWalk{line}.run(); }

}  // namespace velocity
