#include "php/zend/value_serializer.h"

#include <cstring>

#include "core/base/units.h"

namespace velocity {
namespace {

// A value opens with its Zend type, and a key with IS_LONG or IS_STRING.
using TypeTag = std::uint8_t;

class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : rest_{bytes} {}

  void read_into(HashTable* table) {
    references_ = zend_new_array(0);
    while (!rest_.empty()) {
      const std::string_view name = take_text();
      zval value;
      take_value(&value);
      zend_hash_str_update_ind(table, name.data(), name.size(), &value);
    }
    zend_array_destroy(references_);
  }

 private:
  template <class Number>
  Number take() {
    Number number{};
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&number), sizeof number));
    return number;
  }

  std::string_view take_text() {
    const auto bytes = take<std::size_t>();
    const std::string_view text = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return text;
  }

  void take_value(zval* value) {
    const auto type = take<TypeTag>();
    if (type == IS_LONG) {
      ZVAL_LONG(value, take<zend_long>());
    } else if (type == IS_DOUBLE) {
      ZVAL_DOUBLE(value, take<double>());
    } else if (type == IS_STRING) {
      const std::string_view text = take_text();
      ZVAL_STRINGL_FAST(value, text.data(), text.size());
    } else if (type == IS_ARRAY) {
      take_array(value);
    } else if (type == IS_REFERENCE) {
      take_reference(value);
    } else {
      Z_TYPE_INFO_P(value) = type;  // Null and the booleans.
    }
  }

  void take_array(zval* array) {
    const auto count = take<std::uint32_t>();
    array_init_size(array, count);
    for (std::uint32_t i = 0; i < count; ++i) {
      zval element;
      if (take<TypeTag>() == IS_STRING) {
        const std::string_view key = take_text();
        take_value(&element);
        zend_hash_str_update(Z_ARRVAL_P(array), key.data(), key.size(), &element);
      } else {
        const auto index = take<zend_ulong>();
        take_value(&element);
        zend_hash_index_update(Z_ARRVAL_P(array), index, &element);
      }
    }
    Z_ARRVAL_P(array)->nNextFreeElement = take<zend_long>();
  }

  void take_reference(zval* value) {
    const auto number = take<std::size_t>();
    if (const zval* known = zend_hash_index_find(references_, number)) {
      ZVAL_COPY(value, known);
      return;
    }
    ZVAL_NEW_REF(value, &EG(uninitialized_zval));
    Z_ADDREF_P(value);
    zend_hash_index_add_new(references_, number, value);
    take_value(Z_REFVAL_P(value));
  }

  std::string_view rest_;
  zend_array* references_ = nullptr;
};

}  // namespace

Result<> ValueWriter::add(std::string_view name, const zval* value) {
  const std::size_t size_before = size_;
  const std::size_t references_before = reference_numbers_.size();
  put_text(name);
  Result<> added = put_value(value, 0);
  if (!added) {
    size_ = size_before;
    std::erase_if(reference_numbers_,
                  [&](const auto& entry) { return entry.second >= references_before; });
  }
  return added;
}

Result<> ValueWriter::put_value(const zval* value, int depth) {
  put<TypeTag>(Z_TYPE_P(value));
  Result<> inner;
  switch (Z_TYPE_P(value)) {
    case IS_NULL:
    case IS_FALSE:
    case IS_TRUE: break;
    case IS_LONG: put(Z_LVAL_P(value)); break;
    case IS_DOUBLE: put(Z_DVAL_P(value)); break;
    case IS_STRING: put_text(view_of(Z_STR_P(value))); break;
    case IS_ARRAY: inner = put_array(Z_ARRVAL_P(value), depth + 1); break;
    case IS_REFERENCE: {
      const auto [entry, is_new] =
          reference_numbers_.try_emplace(Z_REF_P(value), reference_numbers_.size());
      put(entry->second);
      if (is_new) inner = put_value(Z_REFVAL_P(value), depth);
      break;
    }
    case IS_OBJECT:
      return fail("holds an object of class {}, and only scalars and arrays of them are kept",
                  ZSTR_VAL(Z_OBJCE_P(value)->name));
    default: return fail("holds a resource, and only scalars and arrays of them are kept");
  }
  if (size_ > room_.size()) return fail("does not fit in the {} MB for all", room_.size() / kMiB);
  return inner;
}

Result<> ValueWriter::put_array(zend_array* array, int depth) {
  if (depth > kDepthMax) return fail("nests arrays more than {} deep", kDepthMax);
  put<std::uint32_t>(zend_array_count(array));
  zend_ulong index = 0;
  zend_string* key = nullptr;
  zval* element = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL_IND(array, index, key, element) {
    put<TypeTag>(key == nullptr ? IS_LONG : IS_STRING);
    key == nullptr ? put(index) : put_text(view_of(key));
    if (auto added = put_value(element, depth); !added) return added;
  }
  ZEND_HASH_FOREACH_END();
  put(array->nNextFreeElement);
  return {};
}

void ValueWriter::put_text(std::string_view text) {
  put(text.size());
  put_bytes(text.data(), text.size());
}

template <class Number>
void ValueWriter::put(Number number) {
  put_bytes(&number, sizeof number);
}

void ValueWriter::put_bytes(const void* bytes, std::size_t count) {
  if (size_ + count <= room_.size()) std::memcpy(room_.data() + size_, bytes, count);
  size_ += count;
}

void read_values(std::string_view bytes, HashTable* table) { ValueReader{bytes}.read_into(table); }

}  // namespace velocity
