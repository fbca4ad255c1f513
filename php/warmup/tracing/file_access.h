// Tells of scripts' access to files, before it happens.
#pragma once

#include "php/warmup/tracing/file_stamp.h"

namespace velocity {

enum class FileChange {
  kWrite,
  kRemoval,
  kMove,  // Of a directory or a link, to or from the path, with all that lies below it.
};

// Either may throw a PHP exception, to keep the access from happening.
struct FileListener {
  void (*on_read)(const char* path, FileAspect aspect);
  void (*on_write)(const char* path, FileChange change);
};

// In the zygote. Questions such as is_file() are heard only until unhook_calls().
void observe_file_access(FileListener listener);
// For a trial, which takes the place of the first listener.
void replace_file_listener(FileListener listener);

}  // namespace velocity
