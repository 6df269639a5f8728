# Compiles a source that instantiates its templates for many types as several, which can run side by side.
#
# Each part is the whole file, with only some of its instantiations. Those are the calls of a macro whose name
# matches SPLIT_MACROS, at the start of a line. A call goes to the first of SPLIT_BY that its arguments hold.

function(_precompile_hip_split library source)
  if(NOT EXISTS "${source}")
    message(WARNING "SPLIT_SOURCES names ${source}, which does not exist")
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  set_property(SOURCE "${source}" TARGET_DIRECTORY ${library} PROPERTY HEADER_FILE_ONLY ON)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${CMAKE_SOURCE_DIR}" OUTPUT_VARIABLE name)

  file(READ "${source}" rest)
  set(number 0)
  # The empty word at the end takes the calls that are left.
  foreach(word IN LISTS SPLIT_BY ITEMS "")
    set(arguments "\\([^()]*${word}[^()]*\\)")
    # A blank before the calls that stay keeps the next line off them. No line moves.
    string(REGEX REPLACE "\n(${SPLIT_MACROS}${arguments})" "\n \\1" text "${rest}")
    string(REGEX REPLACE "\n${SPLIT_MACROS}(\\([^()]*\\))" "\nIN_ANOTHER_PART\\1" text "${text}")
    string(REGEX REPLACE "\n${SPLIT_MACROS}(${arguments})" "\nIN_ANOTHER_PART\\1" rest "${rest}")

    math(EXPR number "${number} + 1")
    set(part "${CMAKE_BINARY_DIR}/parts/${name}.${number}.cpp")
    set(text "#define IN_ANOTHER_PART(...)\n#line 1 \"${source}\"\n${text}")
    file(CONFIGURE OUTPUT "${part}" CONTENT "@text@" @ONLY)
    target_sources(${library} PRIVATE "${part}")
    foreach(property COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      get_property(value SOURCE "${source}" TARGET_DIRECTORY ${library} PROPERTY ${property})
      set_property(SOURCE "${part}" TARGET_DIRECTORY ${library} PROPERTY ${property} ${value})
    endforeach()
    set_property(SOURCE "${part}" TARGET_DIRECTORY ${library} APPEND PROPERTY COMPILE_OPTIONS "-iquote${folder}")
  endforeach()
endfunction()
