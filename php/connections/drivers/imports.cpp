#include "php/connections/drivers/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace velocity {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr)

// The entries of the global offset table, by the name of what the loader puts there.
std::multimap<std::string_view, void**> list_imports(const link_map& library) {
  std::map<Elf64_Sxword, Elf64_Xword> tags;  // glibc has made their addresses absolute.
  for (const Elf64_Dyn* tag = library.l_ld; tag->d_tag != DT_NULL; ++tag) {
    tags[tag->d_tag] = tag->d_un.d_val;
  }
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(tags[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(tags[DT_STRTAB]);
  std::multimap<std::string_view, void**> imports;
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const Elf64_Rela& relocation : std::span{reinterpret_cast<const Elf64_Rela*>(tags[table]),
                                                  tags[size] / sizeof(Elf64_Rela)}) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF) continue;
      imports.emplace(names + symbol.st_name,
                      reinterpret_cast<void**>(library.l_addr + relocation.r_offset));
    }
  }
  return imports;
}

// The pages that the loader made read-only once it had filled them.
std::span<char> find_relro(const link_map& library) {
  struct Search {
    Elf64_Addr base;
    std::span<char> found;
  } search{library.l_addr, {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* each, std::size_t, void* argument) {
        auto& [base, found] = *static_cast<Search*>(argument);
        for (const Elf64_Phdr& segment : std::span{each->dlpi_phdr, each->dlpi_phnum}) {
          if (each->dlpi_addr != base || segment.p_type != PT_GNU_RELRO) continue;
          const Elf64_Addr page_mask = -static_cast<Elf64_Addr>(::getpagesize());
          const Elf64_Addr begin = base + segment.p_vaddr;
          found = {reinterpret_cast<char*>(begin & page_mask),
                   reinterpret_cast<char*>((begin + segment.p_memsz) & page_mask)};
        }
        return 0;
      },
      &search);
  return search.found;
}

// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

bool redirect_imports(const void* inside, std::span<const Redirection> redirections) {
  Dl_info info;
  void* found = nullptr;
  if (::dladdr1(inside, &info, &found, RTLD_DL_LINKMAP) == 0) return false;
  const auto& library = *static_cast<const link_map*>(found);
  const auto imports = list_imports(library);
  const auto is_imported = [&](const Redirection& each) { return imports.contains(each.name); };
  if (!std::ranges::all_of(redirections, is_imported)) return false;

  const std::span<char> relro = find_relro(library);
  if (::mprotect(relro.data(), relro.size(), PROT_READ | PROT_WRITE) != 0) return false;
  for (const auto& [name, replacement] : redirections) {
    const auto [first, last] = imports.equal_range(name);
    for (auto each = first; each != last; ++each) *each->second = replacement;
  }
  ::mprotect(relro.data(), relro.size(), PROT_READ);
  return true;
}

}  // namespace velocity
