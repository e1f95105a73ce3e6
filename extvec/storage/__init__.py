"""Reading and writing files, and the formats of what extvec stores."""
