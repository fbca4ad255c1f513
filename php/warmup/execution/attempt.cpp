#include "php/warmup/execution/attempt.h"

#include <Zend/zend_exceptions.h>

#include "core/base/text.h"
#include "php/warmup/ready/ready_scripts.h"

namespace velocity {
namespace {

constexpr std::size_t kQuotedOutputBytesMax = 300;

std::string property_of(zend_object* exception, zend_known_string_id name) {
  zval unused;
  zval* value = zend_read_property_ex(zend_get_exception_base(exception), exception,
                                      ZSTR_KNOWN(name), true, &unused);
  if (Z_TYPE_P(value) == IS_LONG) return std::to_string(Z_LVAL_P(value));
  return Z_TYPE_P(value) == IS_STRING ? std::string{view_of(Z_STR_P(value))} : "";
}

// die() says why in its output.
std::string quote_last_output() {
  zval output;
  if (php_output_get_contents(&output) != SUCCESS) return {};
  std::string_view text = trim(view_of(Z_STR(output)), " \t\r\n");
  text.remove_prefix(text.size() - std::min(text.size(), kQuotedOutputBytesMax));
  return text.empty() ? "" : fmt::format(", after printing: {}", text);
}

zend_op_array* compile(const std::string& script) {
  if (const auto source = find_ready_script(script)) {
    return zend_compile_string(zend_string_init(source->data(), source->size(), false),
                               ZSTR_VAL(zend_strpprintf(0, "velocity:%s.php", script.c_str())),
                               ZEND_COMPILE_POSITION_AT_OPEN_TAG);
  }
  zend_file_handle file;
  zend_stream_init_filename(&file, script.c_str());
  zend_op_array* code = zend_compile_file(&file, ZEND_REQUIRE);
  if (file.opened_path != nullptr)
    zend_hash_add_empty_element(&EG(included_files), file.opened_path);
  zend_destroy_file_handle(&file);
  return code;
}

}  // namespace

std::string describe_exception(zend_object* exception) {
  if (zend_is_unwind_exit(exception)) return "exited" + quote_last_output();
  return fmt::format("threw {} in {}:{}: {}", ZSTR_VAL(exception->ce->name),
                     property_of(exception, ZEND_STR_FILE), property_of(exception, ZEND_STR_LINE),
                     property_of(exception, ZEND_STR_MESSAGE));
}

Result<> attempt(const std::function<void()>& step) {
  const pid_t zygote = ::getpid();
  const bool finished = finishes(step);
  if (::getpid() != zygote) ::_exit(EG(exit_status));  // A child that the script forked.
  // PHP may catch a fatal error itself, as it does that of memory_limit, and unwind as for exit.
  if (!finished || CG(unclean_shutdown)) {
    if (PG(last_error_message) == nullptr) return fail(Error{"was aborted", kBailedOut});
    return fail(Error{fmt::format("failed in {}:{}: {}", view_of(PG(last_error_file)),
                                  PG(last_error_lineno), view_of(PG(last_error_message))),
                      kBailedOut});
  }
  if (EG(exception) == nullptr) return {};
  return fail(Error{describe_exception(std::exchange(EG(exception), nullptr))});
}

Result<> attempt_script(const std::string& script, zval* returned) {
  std::uint32_t exit_line = 0;
  Result<> ran = attempt([&] {
    zend_op_array* code = compile(script);
    if (code == nullptr) return;
    zend_execute(code, returned);
    if (!CG(unclean_shutdown) && EG(exception) != nullptr && zend_is_unwind_exit(EG(exception)) &&
        EG(opline_before_exception) != nullptr) {
      exit_line = EG(opline_before_exception)->lineno;
    }
  });
  if (exit_line == 0) return ran;
  return fail("{} (by way of line {})", ran.error().message, exit_line);
}

Result<> attempt_autoload(std::string_view class_name) {
  const zend_class_entry* found = nullptr;
  Result<> ran = attempt([&] {
    call_with_frame([&] {
      found = zend_lookup_class(zend_string_init(class_name.data(), class_name.size(), false));
    });
  });
  if (ran && found == nullptr) return fail("neither Composer nor a stateless autoloader finds");
  return ran;
}

}  // namespace velocity
