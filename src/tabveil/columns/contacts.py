"""The shapes of e-mail addresses, telephone numbers and national numbers."""

EMAIL = r"[\w.+%'-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
PERSONAL_NUMBER = (
    r"\+\d[\d ()./-]{7,}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{1,4}[ /-]\d{3,4} ?\d{3,4}"
    r"|\d{3}-\d\d-\d{4}|\d{6}(\d\d)?[-+]\d{4}|[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"
)
HOLDS_PERSONAL_NUMBER = rf"(^|[\s:=(])({PERSONAL_NUMBER})($|[\s,;&)]|\.($|\s))"
