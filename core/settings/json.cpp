#include "core/settings/json.h"

#include <nlohmann/json.hpp>

namespace velocity::settings {
namespace {

using Json = nlohmann::json;
using Shape = Value::Shape;

// Unlike the library's own tree, this keeps repeated names, and numbers as they were written.
class TreeBuilder final : public Json::json_sax_t {
 public:
  Result<Value> finish() && {
    if (!error_.empty()) return fail("{}", error_);
    return std::move(open_.front().items.front());
  }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Shape::kBoolean, value ? "true" : "false"}); }
  bool number_integer(number_integer_t value) override { return add_text(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_text(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add_text(text);
  }
  bool string(string_t& text) override { return add_text(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }  // Never in JSON text.

  bool start_object(std::size_t /*size*/) override { return open(Shape::kMap); }
  bool start_array(std::size_t /*size*/) override { return open(Shape::kList); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    next_name_ = std::move(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const Json::exception& error) override {
    const std::string_view what = error.what();
    error_ = what.substr(what.find(' ') + 1);  // After "[json.exception.parse_error.101]".
    // The file's own text could be a secret.
    const std::string quotation = "; last read: '" + token + "'";
    if (const auto at = error_.find(quotation); at != std::string::npos) {
      error_.erase(at, quotation.size());
    }
    return false;
  }

 private:
  bool add_text(std::string text) { return add(text_value(std::move(text))); }

  bool add(Value value) {
    value.name = std::exchange(next_name_, {});
    open_.back().items.push_back(std::move(value));
    return true;
  }

  bool open(Shape shape) {
    if (open_.size() > kJsonDepthMax) {
      error_ = fmt::format("nested more than {} levels deep", kJsonDepthMax);
      return false;
    }
    open_.push_back({.shape = shape, .name = std::exchange(next_name_, {})});
    return true;
  }

  bool close() {
    Value whole = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(whole));
    return true;
  }

  std::vector<Value> open_{Value{Shape::kList}};  // The first receives the document.
  std::string next_name_;
  std::string error_;
};

}  // namespace

Result<Value> parse_json(std::string_view text) {
  TreeBuilder builder;
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return std::move(builder).finish();
}

}  // namespace velocity::settings
