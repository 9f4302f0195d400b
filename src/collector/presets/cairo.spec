# cairo. A count of -1 marks the static objects that stand for errors.

[cairo_t]
new = cairo_create
get = cairo_reference
put = cairo_destroy
count = auto
immortal = -1
births = some
revives = no

[cairo_surface_t]
new = cairo_*_surface_create*, cairo_surface_create_*
get = cairo_surface_reference
put = cairo_surface_destroy
count = auto
immortal = -1
births = some

[cairo_pattern_t]
new = cairo_pattern_create_*, cairo_pop_group
get = cairo_pattern_reference
put = cairo_pattern_destroy
count = auto
immortal = -1
births = some
revives = no

[cairo_region_t]
new = cairo_region_create*, cairo_region_copy
get = cairo_region_reference
put = cairo_region_destroy
count = auto
immortal = -1
births = some
revives = no

[cairo_device_t]
new = cairo_script_create*
get = cairo_device_reference
put = cairo_device_destroy
count = auto
immortal = -1
births = some

[cairo_font_face_t]
new = cairo_*_font_face_create*
get = cairo_font_face_reference
put = cairo_font_face_destroy
count = auto
immortal = -1
births = some

[cairo_scaled_font_t]
new = cairo_scaled_font_create
get = cairo_scaled_font_reference
put = cairo_scaled_font_destroy
count = auto
immortal = -1
births = some
