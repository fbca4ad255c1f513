include(CheckPIESupported)
check_pie_supported()

# Warnings and hardening for all of the project's own code.
add_library(velocity_options INTERFACE)
target_compile_options(velocity_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers -Werror -fstack-protector-strong)
target_link_options(velocity_options INTERFACE -Wl,-z,relro,-z,now)

# Instrumented code compiles three times as fast at -O0 as at -O1, and CI builds it every time.
if(VELOCITY_SANITIZE)
  target_compile_options(velocity_options INTERFACE
    -O0 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(velocity_options INTERFACE -fsanitize=address,undefined)
endif()

# Library headers take most of the compiler's time, and this reads them once a directory.
function(velocity_unit_per_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # A unit includes its sources by absolute path. GCC must not take them for shared headers, nor
  # put that path in __FILE__, which would keep two checkouts from sharing a ccache.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endfunction()

# velocity_folder(instances/server/pool USES core/pool instances/server/exchange)
#
# Makes that folder's sources, but for a main.cpp, the library velocity_instances_server_pool. Its
# headers are reachable only through a link in a directory of its own, so including a folder that it
# does not use fails the build. It can use only folders that were declared before it, so there is no
# cycle. LIBRARIES are for its sources alone, and PUBLIC_LIBRARIES for its headers too.
function(velocity_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "USES;LIBRARIES;PUBLIC_LIBRARIES")
  string(MAKE_C_IDENTIFIER velocity_${folder} target)
  set(directory ${PROJECT_SOURCE_DIR}/${folder})

  file(GLOB nested ${directory}/*/*.h)
  if(nested)
    message(FATAL_ERROR "${folder} holds both sources and folders, whose headers its link exposes")
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  velocity_unit_per_directory(${target})

  set(include_dir ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_dir}/${parent})
  file(CREATE_LINK ${directory} ${include_dir}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${include_dir})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

  velocity_use(${target} PUBLIC ${its_USES})
  target_link_libraries(${target}
    PUBLIC velocity_options ${its_PUBLIC_LIBRARIES} PRIVATE ${its_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY velocity_folders ${folder})
endfunction()

# Lets a target include and link the given folders, and all that those use.
function(velocity_use target visibility)
  get_property(declared GLOBAL PROPERTY velocity_folders)
  foreach(folder IN LISTS ARGN)
    if(NOT folder IN_LIST declared)
      message(FATAL_ERROR "${target} cannot use ${folder}, which is not declared before it")
    endif()
    string(MAKE_C_IDENTIFIER velocity_${folder} used)
    target_link_libraries(${target} ${visibility} ${used})
  endforeach()
endfunction()
