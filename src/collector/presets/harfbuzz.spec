# HarfBuzz. Its static, empty objects have a count of 0 that never changes.

[hb_blob_t]
new = hb_blob_create*, hb_blob_copy_writable_or_fail
get = hb_blob_reference
put = hb_blob_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_buffer_t]
new = hb_buffer_create*
get = hb_buffer_reference
put = hb_buffer_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_face_t]
new = hb_face_create*, hb_face_builder_create
get = hb_face_reference
put = hb_face_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_font_t]
new = hb_font_create*
get = hb_font_reference
put = hb_font_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_font_funcs_t]
new = hb_font_funcs_create
get = hb_font_funcs_reference
put = hb_font_funcs_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_draw_funcs_t]
new = hb_draw_funcs_create
get = hb_draw_funcs_reference
put = hb_draw_funcs_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_unicode_funcs_t]
new = hb_unicode_funcs_create
get = hb_unicode_funcs_reference
put = hb_unicode_funcs_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_map_t]
new = hb_map_create, hb_map_copy
get = hb_map_reference
put = hb_map_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_set_t]
new = hb_set_create, hb_set_copy
get = hb_set_reference
put = hb_set_destroy
count = auto
immortal = 0
births = some
revives = no

[hb_shape_plan_t]
new = hb_shape_plan_create*
get = hb_shape_plan_reference
put = hb_shape_plan_destroy
count = auto
immortal = 0
births = some
revives = no
