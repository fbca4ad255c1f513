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

# Makes the current source folder the library velocity_<name>, with every source but main.cpp.
# Its headers are reachable only through a link in a directory of its own, so including a folder
# that a target does not depend on fails the build.
function(velocity_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(velocity_${name} STATIC ${sources})
  velocity_unit_per_directory(velocity_${name})

  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/${name} SYMBOLIC)
  target_include_directories(velocity_${name} PUBLIC ${include_dir})
  target_link_libraries(velocity_${name} PUBLIC velocity_options)
endfunction()
