#include "php/warmup/learning/learned_classes.h"

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "php/warmup/learning/autoloaders.h"
#include "php/warmup/state/warm_state.h"

namespace velocity::learned_classes {
namespace {

struct LearnedClass {
  zend_string* key;  // In PHP's table of classes.
  zend_class_entry* type;
  Load load;
  // Those of its parent, traits and interfaces that are learned too.
  std::vector<const zend_class_entry*> dependencies{};
};

// A name in a script has its hash already.
struct ByName {
  std::size_t operator()(zend_string* name) const noexcept { return zend_string_hash_val(name); }
  bool operator()(zend_string* one, zend_string* other) const {
    return zend_string_equals(one, other);
  }
};

// Set once, in the zygote.
struct Store {
  // By the exact name, since an autoloader may mind the case.
  std::unordered_map<zend_string*, LearnedClass, ByName, ByName> classes;
  decltype(zend_autoload) autoload = nullptr;
} store;

// In the order in which PHP loads them.
std::vector<const zend_class_entry*> dependencies_of(const zend_class_entry& type) {
  std::vector<const zend_class_entry*> all{type.parent};
  for (const zend_class_name& trait : std::span{type.trait_names, type.num_traits}) {
    all.push_back(
        static_cast<zend_class_entry*>(zend_hash_find_ptr(EG(class_table), trait.lc_name)));
  }
  all.insert(all.end(), type.interfaces, type.interfaces + type.num_interfaces);
  return all;
}

// PHP remembers there which class a name stands for, and would not look in its table again.
void clear_name_caches(const std::set<const void*>& types) {
  // The table's offsets are odd, so that PHP can tell them from pointers.
  for (void*& slot : std::span{ZEND_MAP_PTR_OFFSET2PTR(1), CG(map_ptr_last)}) {
    if (types.contains(slot)) slot = nullptr;
  }
}

bool would_include(const Autoloader& autoloader, zend_string* name, const LearnedClass& learned) {
  if (autoloader.rank == learned.load.rank && autoloader.is_as_in_warmup()) return true;
  if (!autoloader.is_composer) return false;
  zend_string* path = autoloader.find_file(name);
  if (path == nullptr) return false;
  const bool is_same = zend_string_equals(path, learned.type->info.user.filename);
  zend_string_release(path);
  return is_same;
}

// False if this request has another parent, trait or interface than the class was linked with.
bool declare(const LearnedClass& learned) {
  for (const zend_class_entry* dependency : learned.dependencies) {
    if (zend_lookup_class(dependency->name) != dependency) return false;
  }
  if (zend_hash_add_ptr(EG(class_table), learned.key, learned.type) == nullptr) return false;
  for (zend_string* file : learned.load.files)
    zend_hash_add_empty_element(&EG(included_files), file);
  for (zend_string* name : learned.load.missing_classes) {
    if (EG(exception) == nullptr) zend_lookup_class(name);
  }
  return true;
}

// Asks each autoloader in turn, as PHP does.
zend_class_entry* autoload(zend_string* name, zend_string* key) {
  const auto found = has_warm_state() ? store.classes.find(name) : store.classes.end();
  const Autoloaders autoloaders = found != store.classes.end() ? current_autoloaders() : nullptr;
  if (autoloaders == nullptr) return store.autoload(name, key);
  const LearnedClass& learned = found->second;
  for (const Autoloader& autoloader : *autoloaders) {
    if (autoloader.rank < learned.load.rank && autoloader.is_as_in_warmup()) continue;
    const bool is_declared = would_include(autoloader, name, learned) && declare(learned);
    if (!is_declared && EG(exception) == nullptr) autoloader.load(name);
    if (EG(exception) != nullptr) return nullptr;
    if (void* type = zend_hash_find_ptr(EG(class_table), key)) {
      return static_cast<zend_class_entry*>(type);
    }
    if (current_autoloaders() != autoloaders) return store.autoload(name, key);
  }
  return nullptr;
}

}  // namespace

void add(zend_string* name, zend_class_entry* type, Load load) {
  store.classes.emplace(
      zend_string_copy(name),
      LearnedClass{zend_new_interned_string(zend_string_tolower(name)), type, std::move(load)});
}

void undeclare() {
  std::set<const void*> types;
  for (const auto& [name, learned] : store.classes) types.insert(learned.type);
  for (auto& [name, learned] : store.classes) {
    std::ranges::copy_if(dependencies_of(*learned.type), std::back_inserter(learned.dependencies),
                         [&](const void* dependency) { return types.contains(dependency); });
  }

  const dtor_func_t destroy_class = std::exchange(EG(class_table)->pDestructor, nullptr);
  for (const auto& [name, learned] : store.classes) {
    zend_hash_del(EG(class_table), learned.key);
    for (zend_string* file : learned.load.files) zend_hash_del(&EG(included_files), file);
  }
  EG(class_table)->pDestructor = destroy_class;
  zend_hash_rehash(EG(class_table));
  zend_hash_rehash(&EG(included_files));
  clear_name_caches(types);
}

void serve() {
  if (store.classes.empty()) return;
  current_autoloaders();  // Or each request would list them.
  store.autoload = std::exchange(zend_autoload, autoload);
}

}  // namespace velocity::learned_classes
