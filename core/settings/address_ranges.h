// The kind of value that names clients; kinds.h says what a kind is.
#pragma once

#include "core/base/address_range.h"
#include "core/base/text.h"
#include "core/settings/kinds.h"

namespace velocity::settings {

struct Cidr {
  using Type = AddressRange;

  static std::string allowed() { return "an address, a range such as 10.0.0.0/8, or unix:"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    auto range = AddressRange::parse(trim(value.text));
    if (!range) return refuse(value, allowed());
    return std::move(*range);
  }
  static std::string show(const Type& range) { return range.text(); }
};

inline constexpr ListOf<Cidr> kAddressRanges{{}, ','};

}  // namespace velocity::settings
