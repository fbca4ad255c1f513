#include "instances/supervisor/control/start_record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity {
namespace {

constexpr int kRecordVersion = 1;

// JSON holds only Unicode, while paths and variables may hold any byte.
std::string escape_bytes(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    text += c == '%' || byte > 0x7f ? fmt::format("%{:02X}", byte) : std::string{c};
  }
  return text;
}

// A % that starts no escape stands for itself, as someone who edits the record would mean it.
std::string unescape_bytes(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = &text[i] + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    bytes += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return bytes;
}

Result<settings::Flag> decode_flag(std::string_view word) {
  const std::string_view name = take_until(word, '=');
  for (const settings::Setting* setting : settings::all_settings()) {
    if (!name.empty() && setting->flag == name) return settings::Flag{setting, std::string{word}};
  }
  return fail("this release has no flag {}", name);
}

Result<settings::Invocation> decode_record(const std::string& text) try {
  const auto record = nlohmann::ordered_json::parse(text);
  if (const auto version = record.at("version").get<std::int64_t>(); version != kRecordVersion) {
    return fail(
        "it has format version {}, and this release reads up to {}; use a newer release, "
        "or stop and start",
        version, kRecordVersion);
  }
  settings::Invocation invocation{.directory = unescape_bytes(record.at("directory")),
                                  .file_mask = record.at("umask")};
  for (const auto& word : record.at("flags")) {
    auto flag = decode_flag(unescape_bytes(word));
    if (!flag) return fail(flag.error());
    invocation.flags.push_back(std::move(*flag));
  }
  for (const auto& variable : record.at("environment").items()) {
    invocation.environment[unescape_bytes(variable.key())] = unescape_bytes(variable.value());
  }
  return invocation;
} catch (const nlohmann::json::parse_error& error) {  // Its own words could quote a secret.
  return fail("it is damaged: not valid JSON at byte {}", error.byte);
} catch (const nlohmann::json::exception& error) {
  const std::string_view what = error.what();
  return fail("it is damaged: {}", what.substr(what.find(' ') + 1));
}

}  // namespace

Result<> write_start_record(const RunFiles& files, const settings::Invocation& invocation) {
  using Json = nlohmann::ordered_json;
  Json record{{"version", kRecordVersion},
              {"directory", escape_bytes(invocation.directory)},
              {"umask", invocation.file_mask},
              {"flags", Json::array()},
              {"environment", Json::object()}};
  for (const auto& [setting, text] : invocation.flags) {
    record["flags"].push_back(escape_bytes(fmt::format("{}={}", setting->flag, text)));
  }
  for (const auto& [name, value] : invocation.environment) {
    if (std::ranges::count(kSecretVariables, name) == 0) {
      record["environment"][escape_bytes(name)] = escape_bytes(value);
    } else if (!value.empty()) {
      record["environment"][name] = "";  // Only that there is one.
    }
  }
  return files.replace(RunFile::kRecord, record.dump(2) + '\n', 0600);
}

Result<settings::Invocation> read_start_record(const RunFiles& files) {
  const auto read_private = [](const Fd& file) -> Result<std::string> {
    struct stat status {};
    if (::fstat(file.borrow(), &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
      return read_all(file.borrow());
    }
    return fail("other users can write it");
  };
  return files.open_own(RunFile::kRecord, O_RDONLY)
      .and_then(read_private)
      .and_then(decode_record)
      .map_error([&](const Error& error) {
        const std::string path = files.path(RunFile::kRecord);
        if (error.code == ENOENT) return Error{"there is no start record " + path + "; use start"};
        return Error{fmt::format("cannot replay the start record {}: {}", path, error.message)};
      });
}

}  // namespace velocity
